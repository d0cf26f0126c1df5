// Builds a ScaledJob's Job manifests, and selects the Jobs to delete. Pure.
import { createHash } from "node:crypto";
import { ANNOTATIONS, SCALED_JOB_LABEL } from "../../api/annotations.ts";
import { API } from "../../api/paths.ts";
import type { ScaledJob } from "../../api/scaled-job.ts";
import { getFinishedCondition, isUnfinished, type Job, type Pod } from "../../api/workloads.ts";
import { buildChildLabels, buildOwnerReferences, getInheritedAnnotations } from "../child-metadata.ts";
import { BATCH_START_ANNOTATION } from "./job-names.ts";

const DEFAULT_HISTORY_LIMIT = 100;

/** The annotations that tie a Job to the spec it was made from. */
export function getRevisionAnnotations({ metadata, spec }: ScaledJob): Record<string, string> {
  const hash = createHash("sha256").update(JSON.stringify(spec.jobTargetRef)).digest("hex").slice(0, 16);
  return { [ANNOTATIONS.jobGeneration]: String(metadata.generation), [ANNOTATIONS.jobTemplateHash]: hash };
}

export function buildJobManifest(object: ScaledJob, jobName: string, batchStart: number): object {
  const { name, namespace } = object.metadata;
  const { template } = object.spec.jobTargetRef;
  const label = { [SCALED_JOB_LABEL]: name };
  return {
    apiVersion: API.Job.apiVersion,
    kind: API.Job.kind,
    metadata: {
      name: jobName,
      namespace,
      labels: { ...buildChildLabels(object, name, ANNOTATIONS.jobExcludedLabels), ...label },
      annotations: {
        ...getInheritedAnnotations(object),
        ...getRevisionAnnotations(object),
        [BATCH_START_ANNOTATION]: String(batchStart),
      },
      ownerReferences: buildOwnerReferences(object),
    },
    spec: {
      ...object.spec.jobTargetRef,
      template: {
        metadata: { ...template.metadata, labels: { ...template.metadata?.labels, ...label } },
        spec: { ...template.spec, restartPolicy: template.spec?.restartPolicy || "OnFailure" },
      },
    },
  };
}

export function hasStarted(pods: readonly Pod[], conditions: readonly string[] = []): boolean {
  return pods.some(({ status }) =>
    conditions.length > 0
      ? conditions.every((type) => status?.conditions?.some((item) => item.type === type && item.status === "True"))
      : status?.phase === "Running" || status?.phase === "Succeeded",
  );
}

export function getJobsOverHistoryLimit({ spec }: ScaledJob, jobs: readonly Job[]): Job[] {
  const getFinishTime = (job: Job): string =>
    `${getFinishedCondition(job)?.lastTransitionTime} ${job.metadata.creationTimestamp}`;
  const getExcessJobs = (type: string, limit = DEFAULT_HISTORY_LIMIT): Job[] => {
    const ended = jobs.filter((job) => getFinishedCondition(job)?.type === type);
    return ended.length > limit
      ? ended.sort((a, b) => (getFinishTime(a) < getFinishTime(b) ? 1 : -1)).slice(limit)
      : [];
  };
  return [
    ...getExcessJobs("Complete", spec.successfulJobsHistoryLimit),
    ...getExcessJobs("Failed", spec.failedJobsHistoryLimit),
  ];
}

/**
 * `outdated` Jobs were made from another template, and a configured strategy other than gradual removes them. With no
 * strategy they are `replaceIfUnstarted` instead. `adopted` ones stay, and are annotated as current: those that KEDA
 * made, and those that KEDA would delete if it came back to an old generation.
 */
export function planRollout(
  { spec }: ScaledJob,
  revision: Record<string, string>,
  jobs: readonly Job[],
): { outdated: Job[]; replaceIfUnstarted: Job[]; adopted: Job[] } {
  const strategy = spec.rolloutStrategy || spec.rollout?.strategy;
  const hasDifferentAnnotation = (job: Job, key: string): boolean => job.metadata.annotations?.[key] !== revision[key];
  const { jobGeneration, jobTemplateHash } = ANNOTATIONS;
  const isOutdated = (job: Job): boolean =>
    job.metadata.annotations?.[jobTemplateHash] !== undefined &&
    hasDifferentAnnotation(job, jobTemplateHash) &&
    hasDifferentAnnotation(job, jobGeneration);
  const stale = jobs.filter(
    (job) =>
      isUnfinished(job) && (hasDifferentAnnotation(job, jobGeneration) || hasDifferentAnnotation(job, jobTemplateHash)),
  );
  return {
    outdated: strategy && strategy !== "gradual" ? stale.filter(isOutdated) : [],
    replaceIfUnstarted: strategy ? [] : stale.filter(isOutdated),
    adopted: stale.filter((job) => !isOutdated(job)),
  };
}
