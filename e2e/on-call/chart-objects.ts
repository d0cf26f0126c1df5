import { parseAllDocuments } from "yaml";
import type { KubeObject } from "../harness/cluster/kube-api.ts";
import { CHART, runHelm } from "../install/helm.ts";

/** The object of this kind that the chart renders with alerts and the dashboard enabled. */
export async function renderMonitoringObject(kind: "PrometheusRule" | "ConfigMap"): Promise<KubeObject> {
  const values = { prometheusRule: { enabled: true }, grafanaDashboard: { enabled: true } };
  const rendered = await runHelm(["template", "keda-ts", CHART, "--show-only=templates/monitoring.yaml"], values);
  return parseAllDocuments(rendered)
    .map((document) => document.toJS())
    .find((object) => object.kind === kind);
}
