// A chart with the layout of KEDA's: its six CRDs are templates, so Helm deletes them on uninstall.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import type { KubeObject } from "../harness/cluster/kube-api.ts";
import { buildCrd, buildWorkload } from "../harness/cluster/objects.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";

const KINDS_BY_GROUP = {
  "keda.sh": ["ScaledObject", "ScaledJob", "TriggerAuthentication", "ClusterTriggerAuthentication"],
  "eventing.keda.sh": ["CloudEventSource", "ClusterCloudEventSource"],
};

export const OPERATOR_IMAGE = "ghcr.io/kedacore/keda:2.20.2";

const DEFAULT_VALUES = {
  watchNamespace: "",
  crds: { install: true, additionalAnnotations: {} },
  serviceAccount: { operator: { annotations: {} } },
};

const SERVICE_ACCOUNT = `apiVersion: v1
kind: ServiceAccount
metadata:
  name: keda-operator
  annotations: {{ toJson .Values.serviceAccount.operator.annotations }}
`;

function buildOperator(): KubeObject {
  const env = [{ name: "WATCH_NAMESPACE", value: "{{ .Values.watchNamespace }}" }];
  const container = { name: "keda-operator", image: OPERATOR_IMAGE, args: ["--leader-elect"], env };
  const operator = buildWorkload("keda-operator", { replicas: 1, container });
  operator.metadata.labels = { app: "keda-operator", "app.kubernetes.io/name": "keda-operator" };
  operator.spec.template.spec.serviceAccountName = "keda-operator";
  return operator;
}

/** Returns the chart's directory. */
export function writeKedaChart(): string {
  const directory = createScratchDir("keda-chart");
  const writeChartFile = (path: string, text: string): void => writeFileSync(join(directory, path), text);
  mkdirSync(join(directory, "templates/crds"), { recursive: true });
  writeChartFile("Chart.yaml", stringify({ apiVersion: "v2", name: "keda", version: "2.20.2" }));
  writeChartFile("values.yaml", stringify(DEFAULT_VALUES));
  writeChartFile("templates/operator.yaml", stringify(buildOperator(), { lineWidth: 0 }));
  writeChartFile("templates/account.yaml", SERVICE_ACCOUNT);
  for (const [group, kinds] of Object.entries(KINDS_BY_GROUP)) {
    for (const kind of kinds) {
      const annotations = "{{- toYaml .Values.crds.additionalAnnotations | nindent 4 }}";
      const manifest = buildCrd(group, kind);
      manifest.metadata.annotations = "PLACEHOLDER";
      const crd = stringify(manifest).replace("PLACEHOLDER", annotations);
      writeChartFile(
        `templates/crds/crd-${kind.toLowerCase()}s.yaml`,
        `{{- if .Values.crds.install }}\n${crd}{{- end }}\n`,
      );
    }
  }
  return directory;
}
