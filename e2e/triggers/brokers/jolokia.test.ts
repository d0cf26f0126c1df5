import { describe, expect, test } from "bun:test";
import { openTrigger, readInFlight, readResult, SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { LOOPBACK } from "../../harness/process/ports.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { getJolokiaPorts, LOGIN } from "../fixtures/broker-targets.ts";

const ports = await getJolokiaPorts();

function buildTrigger(type, queue, metadata = {}, auth = {}) {
  const names = type === "activemq" ? { destinationName: queue } : { queueName: queue, brokerAddress: queue };
  const managementEndpoint = `${LOOPBACK}:${type === "activemq" ? ports.activemq : ports.artemis}`;
  return {
    type,
    metadata: { managementEndpoint, brokerName: "shop", ...names, ...metadata },
    auth: { ...LOGIN, ...auth },
  };
}

describe.concurrent.each(["activemq", "artemis-queue"])("%s", (type) => {
  test("unacknowledged messages are in the value, the flow and the in-flight count", async () => {
    using reader = openTrigger(buildTrigger(type, "busy"));
    const flow = { waiting: 0, inFlight: 4, arrivedTotal: 5, completedTotal: 1 };
    await reader.waitForValue({ value: 4, includesInFlight: true, flow });
    expect(await readInFlight(buildTrigger(type, "busy"))).toEqual({ count: 4, progress: 1 });
    expect(await readInFlight(buildTrigger(type, "jobs"))).toEqual({ count: 0, progress: 0 });
  });

  test.each(["eu/orders 1:a", "eu!/orders 1:a"])("the queue name %j is escaped", async (queue) => {
    expect(await readResult(buildTrigger(type, queue))).toMatchObject({ value: 2 });
  });

  test("a missing queue is not found", async () => {
    expect(await readResult(buildTrigger(type, "absent"))).toMatchObject({ ok: false, code: "not-found" });
    expect(await readInFlight(buildTrigger(type, "absent"))).toEqual({ error: expect.stringContaining("404") });
  });

  test("a wrong password is unauthenticated", async () => {
    const trigger = buildTrigger(type, "jobs", {}, { password: SECRET_CANARY });
    expect(await readResult(trigger)).toMatchObject({ ok: false, code: "unauthenticated" });
  });
});

test("a template may read another attribute", async () => {
  const restAPITemplate = `http://${LOOPBACK}:${ports.activemq}/api/jolokia/read/org.apache.activemq:type=Broker,brokerName=shop,destinationType=Queue,destinationName=busy/ConsumerCount`;
  const trigger = { type: "activemq", metadata: { restAPITemplate }, auth: LOGIN };
  expect(await readResult(trigger)).toMatchObject({ value: 1, includesInFlight: undefined });
  expect(await readInFlight(trigger)).toEqual({ unavailable: expect.stringContaining("/QueueSize") });
});

test("a role that may read only the size gets the value, and corsHeader is the origin", async () => {
  const server = await startFakeServer(({ url }) => ({
    body: url.pathname.endsWith("/MessageCount") ? { status: 200, value: 9 } : { status: 403, error: SECRET_CANARY },
  }));
  const metadata = { managementEndpoint: `${LOOPBACK}:${server.port}`, corsHeader: "http://localhost" };
  const trigger = buildTrigger("artemis-queue", "jobs", metadata);
  expect(await readResult(trigger)).toMatchObject({ value: 9 });
  expect(await readInFlight(trigger)).toEqual({ unavailable: expect.stringContaining("DeliveringCount") });
  expect(server.requests[0].headers.origin).toBe("http://localhost");
});
