// The parts of Kubernetes' own kinds that the engine reads.
import type * as k8s from "@kubernetes/client-node";
import type { Condition, KubeObject, ObjectMeta } from "./common.ts";
import type { TargetRef } from "./scaled-object.ts";

export type Quantities = Record<string, string | number>;

export interface Resources {
  requests?: Quantities;
  limits?: Quantities;
}

export interface KeySelector {
  name: string;
  key: string;
  optional?: boolean;
}

export interface Container extends Pick<k8s.V1Container, "name" | "restartPolicy"> {
  resources?: Resources;
  env?: { name: string; value?: string; valueFrom?: { secretKeyRef?: KeySelector; configMapKeyRef?: KeySelector } }[];
  envFrom?: { prefix?: string; secretRef?: Omit<KeySelector, "key">; configMapRef?: Omit<KeySelector, "key"> }[];
}

export interface PodSpec extends Pick<k8s.V1PodSpec, "restartPolicy" | "serviceAccountName" | "nodeName"> {
  containers?: Container[];
  initContainers?: Container[];
  resources?: Resources;
  overhead?: Quantities;
}

export interface PodTemplate {
  metadata?: Partial<ObjectMeta>;
  spec?: PodSpec;
}

export interface TimedCondition extends Condition {
  lastTransitionTime?: string;
}

export interface Pod extends KubeObject {
  spec?: PodSpec;
  status?: Pick<k8s.V1PodStatus, "phase" | "podIP" | "podIPs"> & { startTime?: string; conditions?: TimedCondition[] };
}

export function isPodReady({ metadata, status }: Pod): boolean {
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  return !metadata.deletionTimestamp && status?.phase === "Running" && ready?.status === "True";
}

/** A Deployment, a StatefulSet, or any other kind with a scale subresource. */
export interface Workload extends KubeObject {
  spec?: { replicas?: number; template?: PodTemplate };
  status?: { readyReplicas?: number };
}

export interface Scale extends KubeObject, Pick<k8s.V1Scale, "spec"> {
  status?: Partial<k8s.V1ScaleStatus>;
}

export interface Job extends KubeObject {
  status?: { conditions?: TimedCondition[]; completionTime?: string };
}

export function getFinishedCondition({ status }: Job): TimedCondition | undefined {
  return status?.conditions?.find(({ type, status }) => ["Complete", "Failed"].includes(type) && status === "True");
}

export function isUnfinished(job: Job): boolean {
  return !getFinishedCondition(job);
}

export interface Hpa extends KubeObject {
  spec: Partial<Pick<k8s.V2HorizontalPodAutoscalerSpec, "minReplicas" | "maxReplicas">> & {
    scaleTargetRef: TargetRef;
    metrics?: unknown[];
    behavior?: unknown;
  };
  status?: { currentReplicas?: number; desiredReplicas?: number; conditions?: TimedCondition[] };
}

export interface LimitRange extends KubeObject {
  spec?: { limits?: { type?: string; default?: Quantities; defaultRequest?: Quantities }[] };
}
