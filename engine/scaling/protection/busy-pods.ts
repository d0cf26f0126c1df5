// Maps the consumers that hold work to the workload's pods.
import type { Consumer, InFlightResult, InFlightWork } from "../../triggers/in-flight.ts";
import type { WorkloadPod } from "./pod-order.ts";

/** A pod of this age that is not a consumer is no longer expected to become one. */
const MAX_STARTUP_MS = 60_000;

/** The pods and the work in flight at one time. */
export interface BusyLookup {
  at: number;
  /** Undefined if they could not be listed. */
  pods: readonly WorkloadPod[] | undefined;
  /** By trigger index; undefined for a trigger type that cannot show work in flight. */
  work: readonly (InFlightResult | undefined)[];
  /** False if keda-ts may not patch pods. */
  canMarkPods: boolean;
}

export interface BusyPods {
  /** Pods that scale-down must spare. */
  protected: Set<string>;
  /** Pods that an advisory source suggests are busy. */
  advisory: Set<string>;
  /** Pods that have had only short messages, and whether each has one now. */
  short: Map<string, boolean>;
  /** New pods that are not consumers yet, of a source whose consumers match pods. */
  starting: Set<string>;
  /** Consumers with long work that match no pod. */
  unmappedCount: number;
  hasWork: boolean;
  /** Work was received after the consumers' statistics were taken, so a pod that looks idle may be busy. */
  isStale: boolean;
}

export function isWork(result: InFlightResult | undefined): result is InFlightWork {
  return result !== undefined && "count" in result;
}

/** A source that reports only a total is one anonymous consumer. Ids are made unique across triggers. */
export function listConsumers(work: InFlightWork, triggerIndex: number): Consumer[] {
  const consumers = work.consumers ?? [{ id: "", count: work.count, progress: work.progress }];
  return consumers.map((consumer) => ({ ...consumer, id: `${triggerIndex}/${consumer.id}` }));
}

/** Indexes pods by address and name. The result finds the pods of a consumer: several, if they share a host network. */
function indexPods(pods: readonly WorkloadPod[]): (consumer: Consumer) => WorkloadPod[] {
  const entries = pods.flatMap((pod) => [pod.name, ...pod.addresses].map((key) => ({ key, pod })));
  const podsByKey = Map.groupBy(entries, ({ key }) => key);
  return ({ address, name = "" }) => {
    // The pod's name may be any run of segments, as in "1@web-0" or "web-0-worker-3". The longest match wins.
    const parts = name.slice(0, 300).split(/([^a-z0-9]+)/i);
    const runs = parts.flatMap((_, start) =>
      parts.slice(start).map((__, length) => parts.slice(start, start + length + 1).join("")),
    );
    const podName = runs.filter((run) => podsByKey.has(run)).toSorted((a, b) => b.length - a.length)[0];
    return (podsByKey.get(podName ?? address ?? "") ?? []).map(({ pod }) => pod);
  };
}

/** `isLagging`: a source that samples its consumers may have delivered work since its latest sample. */
export function findBusyPods(
  { at, pods = [], work }: BusyLookup,
  shortConsumers: ReadonlySet<string>,
  isLagging: boolean,
): BusyPods {
  const annotated = pods.filter(({ busyUntil = 0, isTerminating }) => busyUntil > at && !isTerminating);
  const busy: BusyPods = {
    ...{ advisory: new Set(), short: new Map(), starting: new Set(), unmappedCount: 0, hasWork: false, isStale: false },
    protected: new Set(annotated.map(({ name }) => name)),
  };
  const findPods = indexPods(pods);
  for (const [index, result] of work.entries()) {
    if (!isWork(result)) continue;
    const consumers = listConsumers(result, index).map((consumer) => ({ ...consumer, pods: findPods(consumer) }));
    // Once one consumer matches a pod, matching works, so the others belong to another workload.
    const isMapped = consumers.some((consumer) => consumer.pods.length > 0);
    for (const { id, count, pods: matches } of consumers) {
      const isShort = shortConsumers.has(id);
      for (const { name } of matches.filter(({ isTerminating }) => !isTerminating)) {
        if (result.isAdvisory) count > 0 && busy.advisory.add(name);
        else if (isShort) busy.short.set(name, count > 0 || busy.short.get(name) === true);
        else if (count > 0) busy.protected.add(name);
      }
      if (result.isAdvisory || count === 0) continue;
      busy.hasWork ||= !isMapped || matches.some(({ isTerminating }) => !isTerminating);
      if (!isMapped && !isShort) busy.unmappedCount += result.consumers ? 1 : count;
    }
    const consumingPods = new Set(consumers.flatMap((consumer) => consumer.pods));
    for (const pod of isMapped && !result.isAdvisory ? pods : []) {
      if (!consumingPods.has(pod) && at - pod.createdAt < MAX_STARTUP_MS) busy.starting.add(pod.name);
    }
    const isAllShort =
      shortConsumers.size > 0 && consumers.every(({ id, count }) => count === 0 || shortConsumers.has(id));
    const hasUnattributedWork =
      !result.isAdvisory && result.count > consumers.reduce((sum, { count }) => sum + count, 0);
    busy.hasWork ||= hasUnattributedWork;
    const mayHideWork = isLagging && isMapped && Boolean(result.queueCount);
    busy.isStale ||= (hasUnattributedWork || mayHideWork) && !isAllShort;
  }
  return busy;
}
