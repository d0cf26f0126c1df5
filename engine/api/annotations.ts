import type { KubeObject } from "./common.ts";

export const ANNOTATIONS = {
  paused: "autoscaling.keda.sh/paused",
  pausedReplicas: "autoscaling.keda.sh/paused-replicas",
  pausedScaleIn: "autoscaling.keda.sh/paused-scale-in",
  pausedScaleOut: "autoscaling.keda.sh/paused-scale-out",
  forceActivation: "autoscaling.keda.sh/force-activation",
  transferHpaOwnership: "scaledobject.keda.sh/transfer-hpa-ownership",
  hpaOwnership: "validations.keda.sh/hpa-ownership",
  hpaExcludedLabels: "scaledobject.keda.sh/hpa-excluded-labels",
  jobExcludedLabels: "scaledjob.keda.sh/job-excluded-labels",
  jobGeneration: "scaledjob.keda.sh/generation",
  jobTemplateHash: "keda-ts.dev/template-hash",
  rabbitmqManagementUrl: "keda-ts.dev/rabbitmq-management-url",
  replaces: "keda-ts.dev/replaces",
  busyUntil: "keda-ts.dev/busy-until",
  busyTimeout: "keda-ts.dev/busy-timeout",
  targetWait: "keda-ts.dev/target-wait",
  learnedRates: "keda-ts.dev/learned-rates",
  resolvedReferences: "keda-ts.dev/resolved-references",
  yieldedToKeda: "keda-ts.dev/yielded-to-keda",
  pausedUntil: "keda-ts.dev/paused-until",
  pauseReason: "keda-ts.dev/pause-reason",
  lintIgnore: "keda-ts.dev/lint-ignore",
  normalize: "keda-ts.dev/normalize",
} as const;

export const SCALED_OBJECT_LABEL = "scaledobject.keda.sh/name";
export const SCALED_JOB_LABEL = "scaledjob.keda.sh/name";

/** The spellings that Go accepts, and so KEDA. */
export function parseBoolean(text: string): boolean | undefined {
  if (/^(1|t|T|true|TRUE|True)$/.test(text)) return true;
  return /^(0|f|F|false|FALSE|False)$/.test(text) ? false : undefined;
}

/** As in KEDA, a value that is not a boolean switches the flag on. */
export function getAnnotationFlag(object: KubeObject, key: string): boolean {
  const text = object.metadata.annotations?.[key];
  return text !== undefined && (parseBoolean(text) ?? true);
}

export function parseReplicaCount(text: string): number | undefined {
  return /^\+?\d{1,9}$/.test(text) ? Number(text) : undefined;
}

/** RFC 3339. The zone is required, because the controller's may differ from the user's. */
export function parseTimestamp(text: string): number | undefined {
  return (/^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/.test(text) && Date.parse(text)) || undefined;
}
