import { KEDA_API_VERSION } from "./common.ts";

export interface ApiResource {
  apiVersion: string;
  kind: string;
  plural: string;
}

function defineResource(apiVersion: string, kind: string): ApiResource {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s` };
}

export const API = {
  ScaledObject: defineResource(KEDA_API_VERSION, "ScaledObject"),
  ScaledJob: defineResource(KEDA_API_VERSION, "ScaledJob"),
  TriggerAuthentication: defineResource(KEDA_API_VERSION, "TriggerAuthentication"),
  ClusterTriggerAuthentication: defineResource(KEDA_API_VERSION, "ClusterTriggerAuthentication"),
  CloudEventSource: defineResource("eventing.keda.sh/v1alpha1", "CloudEventSource"),
  ClusterCloudEventSource: defineResource("eventing.keda.sh/v1alpha1", "ClusterCloudEventSource"),
  Explanation: defineResource("keda-ts.dev/v1alpha1", "Explanation"),
  ClusterExplanation: defineResource("keda-ts.dev/v1alpha1", "ClusterExplanation"),
  ScalingHistory: { apiVersion: "keda-ts.dev/v1alpha1", kind: "ScalingHistory", plural: "scalinghistories" },
  Deployment: defineResource("apps/v1", "Deployment"),
  StatefulSet: defineResource("apps/v1", "StatefulSet"),
  Hpa: defineResource("autoscaling/v2", "HorizontalPodAutoscaler"),
  Job: defineResource("batch/v1", "Job"),
  Lease: defineResource("coordination.k8s.io/v1", "Lease"),
  Pod: defineResource("v1", "Pod"),
  Event: defineResource("v1", "Event"),
  Secret: defineResource("v1", "Secret"),
  ConfigMap: defineResource("v1", "ConfigMap"),
  Service: defineResource("v1", "Service"),
  ServiceAccount: defineResource("v1", "ServiceAccount"),
  LimitRange: defineResource("v1", "LimitRange"),
  Namespace: defineResource("v1", "Namespace"),
  PodMetrics: { apiVersion: "metrics.k8s.io/v1beta1", kind: "PodMetrics", plural: "pods" },
  Crd: defineResource("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
  ApiService: defineResource("apiregistration.k8s.io/v1", "APIService"),
  MutatingWebhooks: defineResource("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
  ValidatingWebhooks: defineResource("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
} as const;

/** Names come from users' manifests, so each stays one segment: a URL would resolve dots as directories. */
function encodeSegment(name: string): string {
  if (/^\.{0,2}$/.test(name)) throw new Error(`"${name}" is not the name of a Kubernetes object`);
  return encodeURIComponent(name);
}

export function getGroupPath(apiVersion: string): string {
  const parts = apiVersion.split("/");
  if (parts.length > 2) throw new Error(`"${apiVersion}" is not an apiVersion`);
  return `/${parts.length === 1 ? "api" : "apis"}/${parts.map(encodeSegment).join("/")}`;
}

export function buildApiPath(api: ApiResource, namespace?: string, name?: string, subresource?: string): string {
  const scope = namespace ? `/namespaces/${encodeSegment(namespace)}` : "";
  const object = name === undefined ? "" : `/${encodeSegment(name)}`;
  return `${getGroupPath(api.apiVersion)}${scope}/${api.plural}${object}${subresource ? `/${subresource}` : ""}`;
}
