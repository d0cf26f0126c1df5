// The controller, on each runtime.
import { describe, test } from "bun:test";
import { getScalingFixture, RUNTIMES } from "../../harness/assertions/scaling.ts";
import { SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { createCa } from "../../harness/pki.ts";
import { startGateway } from "../../servers/temporal-gateway.ts";
import { getFastTemporal } from "./servers.ts";

const [{ deploy }, temporal, ca, otherCa] = await Promise.all([
  getScalingFixture(),
  getFastTemporal(),
  createCa(),
  createCa("another"),
]);
const gateway = await startGateway(temporal.address, { tls: { ca } });
const buildTemporalTrigger = (taskQueue, auth) => ({
  type: "temporal",
  metadata: { endpoint: gateway.address, taskQueue, targetQueueSize: "2" },
  auth,
});

describe.each(RUNTIMES)("on %s", (runtime) => {
  test.concurrent("a Temporal backlog over TLS scales a workload", async () => {
    await temporal.startWorkflows(`scales-${runtime}`, 6);
    await (await deploy(runtime, buildTemporalTrigger(`scales-${runtime}`, { ca: ca.cert }))).waitForReplicas(3);
  });

  test.concurrent("an untrusted CA is reported, and no secret is shown", async () => {
    const app = await deploy(runtime, buildTemporalTrigger("any", { ca: otherCa.cert, apiKey: SECRET_CANARY }));
    await app.waitForStatusText(/unknown authority/);
    await app.expectNoSecretLeak();
  });
});
