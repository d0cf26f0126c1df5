import { DEFAULT_MAX_REPLICAS } from "../api/scalable.ts";
import type { ScaledJob } from "../api/scaled-job.ts";
import type { ScaledObject } from "../api/scaled-object.ts";
import type { OwnerSettings } from "./definition.ts";

export function getOwnerSettings(object: ScaledObject | ScaledJob): OwnerSettings {
  const scaled = object.kind === "ScaledObject" ? object.spec : undefined;
  return {
    kind: object.kind,
    namespace: object.metadata.namespace ?? "default",
    scalesToZero: scaled !== undefined && (scaled.idleReplicaCount ?? scaled.minReplicaCount ?? 0) === 0,
    maxReplicas: object.spec.maxReplicaCount ?? DEFAULT_MAX_REPLICAS,
    hasFallback: scaled?.fallback !== undefined,
    hasFormula: Boolean(scaled?.advanced?.scalingModifiers?.formula),
  };
}
