import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { unpackDebianPackages } from "../harness/process/debian.ts";
import { runCommand } from "../harness/process/process.ts";
import { renderMonitoringObject } from "./chart-objects.ts";

// conda-forge's Prometheus has no promtool, and Debian 12 has it in the package prometheus.
const [packageRoot, { spec }] = await Promise.all([
  unpackDebianPackages(["?or(?exact-name(promtool),?exact-name(prometheus))"]),
  renderMonitoringObject("PrometheusRule"),
]);
const promtool = join(packageRoot, "usr/bin/promtool");

const OBJECT = 'namespace="keda", exported_namespace="shop", scaledObject="app"';
const buildSeries = (name: string, values: string, labels = OBJECT, pod = "a") => ({
  series: `${name}{${labels}, pod="${pod}"}`,
  values,
});
/** One sample a minute: `healthy` for 70 minutes, then `broken`. */
const changeAfter70Minutes = (healthy: number, broken: number) => `${healthy}+0x69 ${broken}+0x100`;
const buildReplicas = (name: string, healthy: number, broken = healthy) =>
  buildSeries(`keda_scaled_object_${name}_replicas`, changeAfter70Minutes(healthy, broken));

const CASES = {
  KedaNoLeader: { minutes: 2, series: [buildSeries("keda_ts_leader", changeAfter70Minutes(1, 0))] },
  // The leader changes two minutes after the failure.
  KedaScaledObjectNotReady: {
    minutes: 5,
    series: [
      buildSeries("keda_scaled_object_ready", "1+0x69 stale", `${OBJECT}, reason="ScaledObjectReady"`),
      buildSeries("keda_scaled_object_ready", "_x70 0 0 stale", `${OBJECT}, reason="TriggerError"`),
      buildSeries("keda_scaled_object_ready", "_x72 0+0x50", `${OBJECT}, reason="TriggerError"`, "b"),
    ],
  },
  KedaScaledJobNotReady: {
    minutes: 5,
    series: [buildSeries("keda_scaled_job_ready", changeAfter70Minutes(1, 0), 'scaledJob="batch"')],
  },
  KedaReplicasNotWritten: { minutes: 10, series: [buildReplicas("current", 2), buildReplicas("desired", 2, 0)] },
  KedaDemandAboveMaximum: { minutes: 30, series: [buildReplicas("max", 8), buildReplicas("recommended", 8, 20)] },
  KedaPodsNotReady: { minutes: 15, series: [buildReplicas("current", 6), buildReplicas("ready", 3, 0)] },
  KedaPollsLate: {
    minutes: 10,
    series: [buildSeries("keda_internal_scale_loop_latency_seconds", changeAfter70Minutes(1, 9))],
  },
  KedaCertificateExpiring: {
    minutes: 60,
    series: [buildSeries("keda_ts_certificate_expiration_timestamp_seconds", changeAfter70Minutes(9_000_000, 900_000))],
  },
};

async function expectPromtoolSuccess(tests: object[]): Promise<void> {
  const cwd = createScratchDir("promtool");
  writeFileSync(join(cwd, "rules.yaml"), stringify(spec));
  writeFileSync(join(cwd, "tests.yaml"), stringify({ rule_files: ["rules.yaml"], tests }));
  const { stdout, stderr, code } = await runCommand([promtool, "test", "rules", "tests.yaml"], { cwd });
  expect({ code, output: stdout + stderr }).toEqual({ code: 0, output: expect.stringContaining("SUCCESS") });
}

test("every alert has a case", () => {
  expect(spec.groups[0].rules.map(({ alert }) => alert)).toEqual(Object.keys(CASES));
});

test.each(Object.entries(CASES))("%s fires after its delay, and not before", async (name, { minutes, series }) => {
  const expectFiringCount = (minute: number, value: number) => ({
    expr: `count(ALERTS{alertname="${name}", alertstate="firing"}) or vector(0)`,
    eval_time: `${minute}m`,
    exp_samples: [{ labels: "{}", value }],
  });
  const checks = [expectFiringCount(69, 0), expectFiringCount(69 + minutes, 0), expectFiringCount(70 + minutes, 1)];
  await expectPromtoolSuccess([{ interval: "1m", input_series: series, promql_expr_test: checks }]);
});

test("an alert names the object's namespace, not the controller's", async () => {
  const expected = {
    exp_labels: {
      severity: "warning",
      namespace: "keda",
      exported_namespace: "shop",
      scaledObject: "app",
      reason: "TriggerError",
    },
    exp_annotations: {
      summary: "ScaledObject app is not ready: TriggerError.",
      description: "Run kubectl keda explain app -n shop.",
    },
  };
  const check = { eval_time: "80m", alertname: "KedaScaledObjectNotReady", exp_alerts: [expected] };
  const { series } = CASES.KedaScaledObjectNotReady;
  await expectPromtoolSuccess([{ interval: "1m", input_series: series, alert_rule_test: [check] }]);
});
