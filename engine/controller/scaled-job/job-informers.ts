// The Jobs of all ScaledJobs, and their pods.
import { ANNOTATIONS, SCALED_JOB_LABEL } from "../../api/annotations.ts";
import type { KubeObject, ObjectMeta } from "../../api/common.ts";
import { API } from "../../api/paths.ts";
import type { Job, Pod, TimedCondition } from "../../api/workloads.ts";
import { getObjectKey, Informer } from "../../kube/informer.ts";
import type { SharedInformers } from "../informers.ts";
import { BATCH_START_ANNOTATION } from "./job-names.ts";

function getOwnerKey({ metadata }: KubeObject): string {
  return getObjectKey(metadata.namespace, metadata.labels?.[SCALED_JOB_LABEL] ?? "");
}

function trimMetadata({ metadata }: KubeObject): ObjectMeta {
  const { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, labels = {} } = metadata;
  const retained = { [SCALED_JOB_LABEL]: labels[SCALED_JOB_LABEL] ?? "" };
  return { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, labels: retained };
}

function getTrueConditions({ status }: Job | Pod): TimedCondition[] {
  const conditions = (status?.conditions ?? []).filter((item) => item.status === "True");
  return conditions.map(({ type, status, lastTransitionTime }) => ({ type, status, lastTransitionTime }));
}

function trimJob(job: Job): Job {
  const keys: string[] = [ANNOTATIONS.jobGeneration, ANNOTATIONS.jobTemplateHash, BATCH_START_ANNOTATION];
  const annotations = Object.entries(job.metadata.annotations ?? {}).filter(([key]) => keys.includes(key));
  const metadata = { ...trimMetadata(job), annotations: Object.fromEntries(annotations) };
  return { metadata, status: { conditions: getTrueConditions(job) } };
}

function trimPod(pod: Pod): Pod {
  const metadata = { ...trimMetadata(pod), ownerReferences: pod.metadata.ownerReferences };
  return { metadata, status: { phase: pod.status?.phase, conditions: getTrueConditions(pod) } };
}

export class JobInformers {
  /** `byIndex` takes the `getObjectKey` of a ScaledJob. */
  readonly jobs: Informer<Job>;
  /** `byIndex` takes the uid of a Job. */
  readonly pods: Informer<Pod>;

  constructor(
    { kube, scope }: SharedInformers,
    signal: AbortSignal,
    onChange: (scaledJobKey: string, job: Job) => void,
  ) {
    const options = { ...scope, signal, labelSelector: SCALED_JOB_LABEL };
    this.jobs = new Informer<Job>(kube, API.Job, {
      ...options,
      transform: trimJob,
      index: (job) => [getOwnerKey(job)],
    });
    this.pods = new Informer<Pod>(kube, API.Pod, {
      ...options,
      transform: trimPod,
      index: ({ metadata }) => (metadata.ownerReferences ?? []).map(({ uid }) => uid),
    });
    this.jobs.onChange((current, previous) => {
      const job = (current ?? previous) as Job;
      onChange(getOwnerKey(job), job);
    });
    // A Job's startup timeout runs from when its reconciler observes the pod running.
    this.pods.onChange((pod, previous) => {
      if (pod?.status?.phase !== "Running" || previous?.status?.phase === "Running") return;
      const job = this.jobs.get(pod.metadata.namespace, pod.metadata.ownerReferences?.[0]?.name ?? "");
      if (job) onChange(getOwnerKey(job), job);
    });
  }

  get isWatchHealthy(): boolean {
    return this.jobs.isWatchHealthy && this.pods.isWatchHealthy;
  }
}
