import { DEFAULT_MAX_REPLICAS, type ScalableObject } from "../api/scalable.ts";
import type { Report } from "./report.ts";

type Identity = Pick<Report, "kind" | "namespace" | "name" | "workload" | "minReplicas" | "maxReplicas">;

export function getIdentity(object: ScalableObject): Identity {
  const target = object.kind === "ScaledObject" ? object.spec.scaleTargetRef : undefined;
  return {
    kind: object.kind,
    namespace: object.metadata.namespace,
    name: object.metadata.name,
    workload: target && `${target.kind || "Deployment"}/${target.name}`,
    minReplicas: object.spec.minReplicaCount ?? 0,
    maxReplicas: object.spec.maxReplicaCount ?? DEFAULT_MAX_REPLICAS,
  };
}
