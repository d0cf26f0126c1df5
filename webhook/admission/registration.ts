// The webhook registrations, shared by the chart and `serve --local`.
import { NUMERIC_FIELDS } from "../../engine/admission/quoting.ts";
import type { KubeObject } from "../../engine/api/common.ts";
import { API, type ApiResource, buildApiPath } from "../../engine/api/paths.ts";
import { REWRITTEN_KEYS } from "../../engine/triggers/registry.ts";
import { ALLOW_DELETION_ANNOTATION, PROTECTED_CRDS } from "../crd-protection/policy.ts";

const NAME_LABEL = "app.kubernetes.io/name";
export const KEDA_TS_LABELS = { [NAME_LABEL]: "keda-ts" };

export function isManagedByKedaTs({ metadata }: KubeObject): boolean {
  return metadata.labels?.[NAME_LABEL] === KEDA_TS_LABELS[NAME_LABEL];
}

export const EXTERNAL_METRICS = { group: "external.metrics.k8s.io", version: "v1beta1" };
export const API_SERVICE_NAME = `${EXTERNAL_METRICS.version}.${EXTERNAL_METRICS.group}`;
export const API_SERVICE_PATH: string = buildApiPath(API.ApiService, undefined, API_SERVICE_NAME);

export interface Webhook {
  api: ApiResource;
  path: string;
  /** An entry of the configuration's `webhooks`, without its address. */
  entry: object;
}

function buildWebhookEntry(name: string, kinds: ApiResource[], conditions: Record<string, string>): object {
  const rules = [...Map.groupBy(kinds, ({ apiVersion }) => apiVersion.split("/")[0])].map(([group, members]) => ({
    apiGroups: [group],
    apiVersions: ["v1alpha1"],
    operations: ["CREATE", "UPDATE"],
    resources: members.map(({ plural }) => plural),
  }));
  return {
    name,
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    failurePolicy: "Ignore",
    timeoutSeconds: 5,
    rules,
    matchConditions: Object.entries(conditions).map(([name, expression]) => ({ name, expression })),
  };
}

const SCALABLE = [API.ScaledObject, API.ScaledJob];
const AUTHENTICATIONS = [API.TriggerAuthentication, API.ClusterTriggerAuthentication];
const EVENT_SOURCES = [API.CloudEventSource, API.ClusterCloudEventSource];

// The API server checks these conditions itself, so most objects cost one call, and our own finalizers none.
const NEEDS_REWRITING = [
  `object.?spec.triggers.orValue([]).exists(t, has(t.metadata) && t.metadata.exists(key,
     type(t.metadata[key]) != string || key in ${JSON.stringify(REWRITTEN_KEYS)}))`,
  "object.?spec.rolloutStrategy.hasValue()",
  ...NUMERIC_FIELDS.map((pathSegments) => `type(object.?${pathSegments.join(".")}.orValue("")) != string`),
]
  .join(" || ")
  .replace(/\s+/g, " ");

const NEEDS_VALIDATION = [
  "oldObject == null",
  ...["spec", "metadata.annotations"].map((field) => `object.?${field} != oldObject.?${field}`),
].join(" || ");

export const WEBHOOKS: readonly Webhook[] = [
  {
    api: API.MutatingWebhooks,
    path: "/mutate",
    entry: buildWebhookEntry("normalize.keda-ts.dev", SCALABLE, {
      "changes-spec": "oldObject == null || object.?spec != oldObject.?spec",
      "needs-rewriting": NEEDS_REWRITING,
    }),
  },
  {
    api: API.ValidatingWebhooks,
    path: "/validate",
    entry: buildWebhookEntry("validate.keda-ts.dev", [...SCALABLE, ...AUTHENTICATIONS, ...EVENT_SOURCES], {
      "changes-meaning": NEEDS_VALIDATION,
    }),
  },
];

/** Fails closed, so its matchConditions must exclude every other CRD, and must not raise an error on any. */
export const CRD_DELETION_WEBHOOK: Webhook = {
  api: API.ValidatingWebhooks,
  path: "/validate-crd-deletion",
  entry: {
    name: "crd-deletion.keda-ts.dev",
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    failurePolicy: "Fail",
    timeoutSeconds: 10,
    rules: [
      { apiGroups: ["apiextensions.k8s.io"], apiVersions: ["v1"], operations: ["DELETE"], resources: [API.Crd.plural] },
    ],
    matchConditions: [
      { name: "is-keda-crd", expression: `oldObject.metadata.name in ${JSON.stringify([...PROTECTED_CRDS.keys()])}` },
      {
        name: "deletion-not-allowed",
        expression: `oldObject.metadata.?annotations[?"${ALLOW_DELETION_ANNOTATION}"].orValue("") != "true"`,
      },
    ],
  },
};

/** CRD_DELETION_WEBHOOK has a configuration of its own, because it is registered even when WEBHOOKS are not. */
export function getCrdProtectionName(installationName: string): string {
  return `${installationName}-crds`;
}
