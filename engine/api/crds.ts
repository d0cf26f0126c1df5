// The CustomResourceDefinitions, generated from the schemas.

import { z } from "zod";
import { cloudEventSourceSpec, cloudEventSourceStatus } from "./cloud-event-source.ts";
import type { KubeObject } from "./common.ts";
import { clusterExplanationSpec, explanationSpec, explanationStatus } from "./explanation.ts";
import { API, type ApiResource } from "./paths.ts";
import { scaledJobSpec, scaledJobStatus } from "./scaled-job.ts";
import { scaledObjectSpec, scaledObjectStatus } from "./scaled-object.ts";
import { scalingHistorySpec } from "./scaling-history.ts";
import { authenticationSpec, authenticationStatus } from "./trigger-authentication.ts";

type Column = { name: string; jsonPath: string; type: string; priority?: number };

export type Crd = KubeObject & { spec: Record<string, unknown> };

const INT32_MAX = 2 ** 31 - 1;

/** The API server takes a structural subset of OpenAPI, in which what is not declared is pruned. */
function toStructuralSchema(schema: z.ZodType): object {
  return z.toJSONSchema(schema, {
    target: "openapi-3.0",
    io: "input",
    override({ jsonSchema: node }) {
      delete node.propertyNames;
      if (node.type === "integer") node.format = "int32";
      if (node.maximum === INT32_MAX) delete node.maximum;
      if (node.minimum === -INT32_MAX - 1) delete node.minimum;
      if (node.anyOf || (node.properties && node.additionalProperties)) {
        delete node.anyOf;
        delete node.additionalProperties;
        node["x-kubernetes-preserve-unknown-fields"] = true;
      }
      // The API server drops an empty map, and server-side apply would then see a conflict.
      if (Object.keys(node.properties ?? {}).length === 0) delete node.properties;
    },
  });
}

interface CrdDefinition {
  api: ApiResource;
  description: string;
  spec: z.ZodType;
  status?: z.ZodType;
  shortNames?: string[];
  columns: Column[];
  scope?: "Cluster";
}

function buildCrd({ api, description, spec, status, shortNames, columns, scope }: CrdDefinition): Crd {
  const [group, version] = api.apiVersion.split("/");
  const { kind, plural } = api;
  const properties = {
    apiVersion: { type: "string" },
    kind: { type: "string" },
    metadata: { type: "object" },
    spec: toStructuralSchema(spec),
    ...(status && { status: toStructuralSchema(status) }),
  };
  return {
    apiVersion: API.Crd.apiVersion,
    kind: API.Crd.kind,
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: scope ?? "Namespaced",
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), ...(shortNames && { shortNames }) },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          ...(status && { subresources: { status: {} } }),
          additionalPrinterColumns: columns,
          schema: { openAPIV3Schema: { type: "object", description, required: ["spec"], properties } },
        },
      ],
    },
  };
}

function buildColumn(name: string, jsonPath: string, type = "string"): Column {
  return { name, jsonPath, type };
}

const age = buildColumn("Age", ".metadata.creationTimestamp", "date");

function buildScalableColumns(...conditions: string[]): Column[] {
  return [
    buildColumn("Min", ".spec.minReplicaCount", "integer"),
    buildColumn("Max", ".spec.maxReplicaCount", "integer"),
    ...conditions.map((type) => buildColumn(type, `.status.conditions[?(@.type=="${type}")].status`)),
    buildColumn("Triggers", ".status.triggersTypes"),
    buildColumn("Authentications", ".status.authenticationsTypes"),
    age,
    { ...buildColumn("Message", '.status.conditions[?(@.type=="Active")].message'), priority: 1 },
  ];
}

function buildAuthenticationKind(...extraColumns: Column[]): Pick<CrdDefinition, "spec" | "status" | "columns"> {
  const columns = [
    buildColumn("PodIdentity", ".spec.podIdentity.provider"),
    buildColumn("Secret", ".spec.secretTargetRef[*].name"),
    buildColumn("Env", ".spec.env[*].name"),
    ...extraColumns,
    buildColumn("VaultAddress", ".spec.hashiCorpVault.address"),
    { ...buildColumn("ScaledObjects", ".status.scaledobjects"), priority: 1 },
    { ...buildColumn("ScaledJobs", ".status.scaledjobs"), priority: 1 },
  ];
  return { spec: authenticationSpec, status: authenticationStatus, columns };
}

const eventSourceKind = {
  spec: cloudEventSourceSpec,
  status: cloudEventSourceStatus,
  columns: [buildColumn("Active", '.status.conditions[?(@.type=="Active")].status')],
};

export const CRDS: readonly Crd[] = [
  buildCrd({
    api: API.ScaledObject,
    description: "Scales a workload on the metrics of its triggers.",
    spec: scaledObjectSpec,
    status: scaledObjectStatus,
    shortNames: ["so"],
    columns: [
      buildColumn("ScaleTargetKind", ".status.scaleTargetKind"),
      buildColumn("ScaleTargetName", ".spec.scaleTargetRef.name"),
      ...buildScalableColumns("Ready", "Active", "Fallback", "Paused"),
    ],
  }),
  buildCrd({
    api: API.ScaledJob,
    description: "Creates Jobs according to the metrics of its triggers.",
    spec: scaledJobSpec,
    status: scaledJobStatus,
    shortNames: ["sj"],
    columns: buildScalableColumns("Ready", "Active", "Paused"),
  }),
  buildCrd({
    api: API.TriggerAuthentication,
    description: "Provides credentials to the triggers of one namespace.",
    shortNames: ["ta", "triggerauth"],
    ...buildAuthenticationKind(),
  }),
  buildCrd({
    api: API.ClusterTriggerAuthentication,
    description: "Provides credentials to the triggers of any namespace.",
    scope: "Cluster",
    shortNames: ["cta", "clustertriggerauth"],
    ...buildAuthenticationKind(buildColumn("FilePath", ".spec.filePath")),
  }),
  buildCrd({
    api: API.CloudEventSource,
    description: "Sends the events of one namespace as CloudEvents.",
    ...eventSourceKind,
  }),
  buildCrd({
    api: API.ClusterCloudEventSource,
    description: "Sends the events of every namespace as CloudEvents.",
    scope: "Cluster",
    ...eventSourceKind,
  }),
  buildCrd({
    api: API.Explanation,
    description: "A short-lived request from kubectl keda. The controller writes the response to the status.",
    spec: explanationSpec,
    status: explanationStatus,
    columns: [buildColumn("Kind", ".spec.kind"), buildColumn("Subject", ".spec.name"), age],
  }),
  buildCrd({
    api: API.ClusterExplanation,
    description: "A short-lived request from kubectl keda for a summary of every namespace.",
    scope: "Cluster",
    spec: clusterExplanationSpec,
    status: explanationStatus.pick({ summaries: true }),
    columns: [age],
  }),
  buildCrd({
    api: API.ScalingHistory,
    description: "The recent changes of the ScaledObject or ScaledJob that owns it, for kubectl keda history.",
    spec: scalingHistorySpec,
    columns: [age],
  }),
];
