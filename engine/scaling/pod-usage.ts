// Averages cpu and memory over pods, and treats unready and unmeasured pods as an HPA does.
import type { KubeObject } from "../api/common.ts";
import { parseQuantity } from "../api/quantity.ts";
import type { Container, Pod, PodSpec, Quantities, Resources } from "../api/workloads.ts";
import type { MetricSpec } from "../triggers/definition.ts";
import { parseDuration } from "../util/duration.ts";

export interface PodMetrics extends KubeObject {
  timestamp: string;
  window: string;
  containers: { name: string; usage: Quantities }[];
}

interface PodGroup {
  count: number;
  /** In thousandths. */
  requests: number;
}

export interface PodUsage {
  ready: PodGroup;
  unready: PodGroup;
  missing: PodGroup;
  /** Of the ready pods, in thousandths. */
  usage: number;
}

type Resource = NonNullable<MetricSpec["resource"]>;

const CPU_INITIALIZATION_MS = 300_000;
const INITIAL_READINESS_MS = 30_000;

function parseMilli(quantity: string | number | undefined): number | undefined {
  const value = quantity === undefined ? undefined : parseQuantity(quantity);
  // Kubernetes rounds up. The offset absorbs floating-point error.
  return value === undefined ? undefined : Math.ceil(value * 1000 - 1e-7);
}

function sumDefined(values: (number | undefined)[]): number | undefined {
  if (values.length === 0 || values.includes(undefined)) return undefined;
  return (values as number[]).reduce((sum, value) => sum + value, 0);
}

export function isSidecar({ restartPolicy }: Container): boolean {
  return restartPolicy === "Always";
}

function parseRequest({ resources }: { resources?: Resources }, name: string): number | undefined {
  return parseMilli(resources?.requests?.[name]);
}

/** The peak of the containers' total request, during initialization or after it. A missing request counts as 0. */
function computePeakRequest({ containers = [], initContainers = [] }: PodSpec, name: string): number {
  let runningTotal = 0;
  let peak = 0;
  for (const container of initContainers) {
    const total = runningTotal + (parseRequest(container, name) ?? 0);
    peak = Math.max(peak, total);
    if (isSidecar(container)) runningTotal = total;
  }
  for (const container of containers) runningTotal += parseRequest(container, name) ?? 0;
  return Math.max(peak, runningTotal);
}

/** A pod-level request for any resource makes an HPA use the pod's effective request, as the scheduler computes it. */
function getRequest({ spec = {} }: Pod, { name, container }: Resource): number | undefined {
  if (!container && Object.keys(spec.resources?.requests ?? {}).length > 0)
    return (parseRequest(spec, name) ?? computePeakRequest(spec, name)) + (parseMilli(spec.overhead?.[name]) ?? 0);
  const running = [...(spec.containers ?? []), ...(spec.initContainers ?? []).filter(isSidecar)];
  const counted = running.filter((item) => !container || item.name === container);
  return sumDefined(counted.map((item) => parseRequest(item, name)));
}

/** The cpu usage of a pod that is still starting does not reflect its load. */
function isWarmingUp({ status }: Pod, sample: PodMetrics, now: number): boolean {
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  if (!ready || !status?.startTime) return true;
  const startedAt = Date.parse(status.startTime);
  const changedAt = Date.parse(ready.lastTransitionTime ?? "");
  if (now >= startedAt + CPU_INITIALIZATION_MS) {
    return ready.status === "False" && changedAt < startedAt + INITIAL_READINESS_MS;
  }
  return ready.status === "False" || Date.parse(sample.timestamp) < changedAt + (parseDuration(sample.window) ?? 0);
}

/** Returns a message where the pods cannot give a value. */
export function measurePods(
  pods: readonly Pod[],
  samples: readonly PodMetrics[],
  resource: Resource,
  isUtilization: boolean,
  now: number,
): { value: number; pods: PodUsage } | string {
  const createGroup = (): PodGroup => ({ count: 0, requests: 0 });
  const result: PodUsage = { ready: createGroup(), unready: createGroup(), missing: createGroup(), usage: 0 };
  const samplesByName = new Map(samples.map((sample) => [sample.metadata.name, sample]));
  for (const pod of pods) {
    if (pod.metadata.deletionTimestamp || pod.status?.phase === "Failed") continue;
    const requests = getRequest(pod, resource);
    if (isUtilization && !requests) return `pod ${pod.metadata.name} has a container with no ${resource.name} request`;
    const sample = samplesByName.get(pod.metadata.name);
    const measured = (sample?.containers ?? []).filter(
      ({ name }) => !resource.container || name === resource.container,
    );
    const usage = sumDefined(measured.map((container) => parseMilli(container.usage[resource.name])));
    let group = result.ready;
    if (pod.status?.phase === "Pending") group = result.unready;
    else if (!sample || usage === undefined) group = result.missing;
    else if (resource.name === "cpu" && isWarmingUp(pod, sample, now)) group = result.unready;
    else result.usage += usage;
    group.count++;
    group.requests += requests ?? 0;
  }
  if (result.ready.count === 0) return `no ready pod has ${resource.name} metrics yet`;
  return { value: computeMeanUsage(result.usage, [result.ready], isUtilization), pods: result };
}

function computeMeanUsage(usage: number, groups: PodGroup[], isUtilization: boolean): number {
  const sumField = (field: keyof PodGroup): number => groups.reduce((result, item) => result + item[field], 0);
  return isUtilization
    ? Math.floor((100 * usage) / sumField("requests"))
    : Math.floor(usage / sumField("count")) / 1000;
}

/** Counts a pod without a sample as idle for a scale-up, and as fully used for a scale-down. */
export function computeConservativeUsage(
  pods: PodUsage,
  ratio: number,
  target: number,
  isUtilization: boolean,
): { ratio: number; count: number } | undefined {
  const groups = ratio > 1 ? [pods.ready, pods.missing, pods.unready] : [pods.ready, pods.missing];
  const count = groups.reduce((sum, item) => sum + item.count, 0);
  if (count === pods.ready.count) return undefined;
  const missingUsage = isUtilization
    ? (pods.missing.requests * Math.max(100, target)) / 100
    : pods.missing.count * target * 1000;
  return {
    ratio: computeMeanUsage(pods.usage + (ratio <= 1 ? missingUsage : 0), groups, isUtilization) / target,
    count,
  };
}
