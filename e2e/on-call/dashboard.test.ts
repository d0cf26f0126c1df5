// The chart's queries, against Prometheus scraping a running controller.
import { expect, test } from "bun:test";
import { waitUntil } from "../harness/assertions/wait.ts";
import { buildJobSpec, buildKedaObject, buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { getTestEnvironment } from "../harness/environment.ts";
import { LOOPBACK } from "../harness/process/ports.ts";
import { startFakeServer } from "../servers/fakes/http-server.ts";
import { startPrometheus } from "../servers/prometheus.ts";
import { renderMonitoringObject } from "./chart-objects.ts";

const [env, prometheus, source, configMap, rule] = await Promise.all([
  getTestEnvironment(),
  startPrometheus({ hasDefaultTarget: false }),
  startFakeServer(({ url }) => ({ body: { value: Number(url.searchParams.get("value")) } })),
  renderMonitoringObject("ConfigMap"),
  renderMonitoringObject("PrometheusRule"),
]);
// A ServiceMonitor gives each target these labels.
prometheus.setTargets([{ targets: [`${LOOPBACK}:${env.kedaTs.httpPort}`], labels: { namespace: "keda", pod: "a" } }]);

const buildTriggers = (value: number) => [
  {
    type: "metrics-api",
    metadata: { url: `${source.url}/?value=${value}`, valueLocation: "value", targetValue: "10" },
  },
];
const ns = await env.createNamespace("monitoring");
await ns.apply(
  buildWorkload("capped"),
  buildScaledObject("capped", { maxReplicaCount: 2, triggers: buildTriggers(200) }),
  buildWorkload("oversized"),
  buildScaledObject("oversized", { minReplicaCount: 3, triggers: buildTriggers(10) }),
  buildScaledObject("no-target", { triggers: buildTriggers(10) }),
  buildKedaObject("ScaledJob", "batch", { jobTargetRef: buildJobSpec("batch"), triggers: buildTriggers(0) }),
);

async function runQuery(expression: string): Promise<{ metric: Record<string, string>; value: [number, string] }[]> {
  const query = expression
    .replaceAll("$namespace", ns.name)
    .replaceAll("$scaledObject", ".*")
    .replaceAll("$__rate_interval", "1m");
  const response = await (await fetch(`${prometheus.url}/api/v1/query?${new URLSearchParams({ query })}`)).json();
  expect(response).toMatchObject({ status: "success" });
  return response.data.result;
}

const dashboard = JSON.parse(configMap.data["keda-ts.json"]);
const alerts = rule.spec.groups[0].rules;

test("every dashboard query returns data with the labels of its legend", async () => {
  expect(configMap.metadata.labels.grafana_dashboard).toBe("1");
  for (const { expr, legendFormat = "" } of dashboard.panels.flatMap(({ targets }) => targets)) {
    const [series] = await waitUntil(
      async () => {
        const result = await runQuery(expr);
        expect(result).not.toBeEmpty();
        return result;
      },
      { description: expr },
    );
    expect(series.metric).toContainKeys([...legendFormat.matchAll(/\{\{(\w+)\}\}/g)].map(([, label]) => label));
  }
});

test("every dashboard variable has values", async () => {
  const variables = dashboard.templating.list.filter(({ type }) => type === "query");
  expect(variables).toHaveLength(2);
  for (const { query } of variables) {
    const [, selector, label] = /^label_values\((.*), (\w+)\)$/.exec(query) ?? [];
    await waitUntil(async () => (await runQuery(selector)).some(({ metric }) => metric[label]));
  }
});

test("every series that an alert names exists", async () => {
  for (const name of alerts.flatMap(({ expr }) => expr.match(/keda_\w+/g)))
    await waitUntil(async () => expect(await runQuery(name)).not.toBeEmpty(), { description: name });
});

test.each([
  ["KedaScaledObjectNotReady", { scaledObject: "no-target", reason: "ScaledObjectCheckFailed" }, "0"],
  ["KedaDemandAboveMaximum", { scaledObject: "capped" }, "20"],
])("the expression of %s selects only the broken object", async (name, labels, value) => {
  const { expr } = alerts.find(({ alert }) => alert === name);
  const expected = [{ metric: { ...labels, exported_namespace: ns.name }, value: [expect.any(Number), value] }];
  const query = `(${expr}) and on (exported_namespace) keda_resource_registered_total{exported_namespace="$namespace"}`;
  await waitUntil(async () => expect(await runQuery(query)).toMatchObject(expected));
});
