// The controller, on each runtime.
import { describe, test } from "bun:test";
import { getScalingFixture, RUNTIMES } from "../../harness/assertions/scaling.ts";
import { buildQueryTrigger, buildSecureQuery, otherCa, prometheus } from "./servers.ts";

const { deploy } = await getScalingFixture();

describe.each(RUNTIMES)("on %s", (runtime) => {
  test.concurrent("a query scales a workload out and back to zero", async () => {
    const series = `load{runtime="${runtime}"}`;
    prometheus.series.set(series, 15);
    const app = await deploy(runtime, buildQueryTrigger(series));
    await app.waitForReplicas(3);
    prometheus.series.set(series, 0);
    await app.waitForReplicas(0);
  });

  test.concurrent("a query scales a workload over mutual TLS", async () => {
    await (await deploy(runtime, buildSecureQuery("10"))).waitForReplicas(2);
  });

  test.concurrent("an untrusted CA is reported in the status", async () => {
    const trigger = buildSecureQuery("10", { ca: otherCa.cert });
    await (await deploy(runtime, trigger)).waitForStatusText(/certificate from an unknown authority/);
  });
});
