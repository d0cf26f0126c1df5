import { WORKER_IMAGE, type WorkerSettings } from "../worker/settings.ts";
import type { KubeObject } from "./kube-api.ts";

export interface PodOptions {
  /** Runs a real worker with these settings. Without it the pod does nothing. */
  worker?: WorkerSettings;
  /** On the pod template. The fake node reads those in `podAnnotations`. */
  annotations?: Record<string, string>;
  /** More container fields, such as `env` or `resources`. */
  container?: KubeObject;
}

export interface WorkloadOptions extends PodOptions {
  /** 0 by default. */
  replicas?: number;
  kind?: "Deployment" | "StatefulSet";
}

export function buildPodTemplate(name: string, { worker, annotations, container }: PodOptions = {}): KubeObject {
  const program = worker
    ? { image: WORKER_IMAGE, env: Object.entries(worker).map(([name, value]) => ({ name, value: String(value) })) }
    : { image: "registry.k8s.io/pause:3.10" };
  return {
    metadata: { labels: { app: name }, annotations },
    spec: { containers: [{ name: "main", ...program, ...container }] },
  };
}

export function buildWorkload(
  name: string,
  { replicas = 0, kind = "Deployment", ...pod }: WorkloadOptions = {},
): KubeObject {
  const spec = { replicas, selector: { matchLabels: { app: name } }, template: buildPodTemplate(name, pod) };
  return { apiVersion: "apps/v1", kind, metadata: { name }, spec };
}

/** A value for a ScaledJob's `jobTargetRef`. */
export function buildJobSpec(name: string, pod?: PodOptions): KubeObject {
  const template = buildPodTemplate(name, pod);
  template.spec.restartPolicy = "Never";
  return { backoffLimit: 0, template };
}

export function buildKedaObject(kind: string, name: string, spec: KubeObject, metadata?: KubeObject): KubeObject {
  return { apiVersion: "keda.sh/v1alpha1", kind, metadata: { name, ...metadata }, spec };
}

/** Targets the Deployment of the same name unless `spec` overrides it. */
export function buildScaledObject(name: string, spec: KubeObject, metadata?: KubeObject): KubeObject {
  return buildKedaObject("ScaledObject", name, { scaleTargetRef: { name }, ...spec }, metadata);
}

/** The target is 10 messages per replica unless `metadata` overrides it. */
export function buildQueueTrigger(host: string, queueName: string, metadata?: KubeObject): KubeObject {
  return { type: "rabbitmq", metadata: { host, queueName, mode: "QueueLength", value: "10", ...metadata } };
}

export function buildSecret(name: string, stringData: Record<string, string>): KubeObject {
  return { apiVersion: "v1", kind: "Secret", metadata: { name }, stringData };
}

/** A Secret and a TriggerAuthentication, both called `name`, that supply `parameters` through `secretTargetRef`. */
export function buildSecretAuthentication(name: string, parameters: Record<string, string>): KubeObject[] {
  const secretTargetRef = Object.keys(parameters).map((parameter) => ({ parameter, name, key: parameter }));
  return [buildSecret(name, parameters), buildKedaObject("TriggerAuthentication", name, { secretTargetRef })];
}

/** A Lease that `holderIdentity` renews now. */
export function buildLease(metadata: KubeObject, holderIdentity: string, leaseDurationSeconds: number): KubeObject {
  const spec = { holderIdentity, leaseDurationSeconds, renewTime: new Date().toISOString().replace("Z", "000Z") };
  return { apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata, spec };
}

export interface CrdOptions {
  version?: string;
  subresources?: KubeObject;
}

/** A CRD that accepts any fields. It is cluster-scoped if `kind` starts with "Cluster". */
export function buildCrd(
  group: string,
  kind: string,
  { version = "v1alpha1", subresources = { status: {} } }: CrdOptions = {},
): KubeObject {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: kind.startsWith("Cluster") ? "Cluster" : "Namespaced",
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema, subresources }],
    },
  };
}

/** Spread into a ScaledObject's spec to shorten its waits before scaling down. */
export function buildQuickScaleDown(seconds = 1): KubeObject {
  const behavior = { scaleDown: { stabilizationWindowSeconds: seconds } };
  return { cooldownPeriod: seconds, advanced: { horizontalPodAutoscalerConfig: { behavior } } };
}
