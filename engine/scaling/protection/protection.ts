// The last stage of a decision: limits a scale-down to the pods that hold no work.

import type { DecisionContext } from "../behavior.ts";
import type { BusyCause, ProtectionPlan } from "../decision.ts";
import { type BusyLookup, type BusyPods, findBusyPods, isWork, listConsumers } from "./busy-pods.ts";
import { findShortConsumers, updateConsumers } from "./consumers.ts";
import { countRemovable, selectPodsToMark, sortByRemoval } from "./pod-order.ts";
import { INITIAL_PROTECTION, type ProtectionState } from "./state.ts";
import { isAwaitingStatistics, updateStatisticsLag } from "./statistics-lag.ts";

/** A scale-down needs a look-up that is at most this old. */
const MAX_LOOKUP_AGE_MS = 500;
/** Look-ups are frequent at first, to recognize short messages quickly. */
const FAST_LOOKUP_PERIOD_MS = 30_000;
/** A look-up that ends this soon after the last activity may predate the delivery of the last waiting message. */
const RECENT_ACTIVITY_MS = 3000;
const LOOKUP_INTERVAL_MS = { fast: 1000, slow: 5000 };

function listAllConsumers({ work }: BusyLookup): ReturnType<typeof listConsumers> {
  return work.flatMap((result, index) => (isWork(result) && !result.isAdvisory ? listConsumers(result, index) : []));
}

function recordLookup(state: ProtectionState, lookup: BusyLookup): ProtectionState {
  if (lookup.at === state.lookedUpAt) return state;
  const supported = [...lookup.work.keys()].filter((index) => isWork(lookup.work[index]));
  const supportedTriggers = state.supportedTriggers.union(new Set(supported));
  const queueCounts = lookup.work.map((result) => (isWork(result) ? (result.queueCount ?? 0) : 0));
  return {
    ...state,
    ...updateConsumers(state, listAllConsumers(lookup), lookup.at),
    lookedUpAt: lookup.at,
    statisticsLag: updateStatisticsLag(state.statisticsLag, queueCounts, lookup.at),
    supportedTriggers,
  };
}

/** A source that has shown work in flight before, and now cannot, is unknown. */
function findLookupError({ pods, work }: BusyLookup, { supportedTriggers }: ProtectionState): string | undefined {
  if (!pods) return "the pods cannot be listed";
  for (const [index, result] of work.entries()) {
    if (result && "error" in result) return result.error;
    if (result && "unavailable" in result && supportedTriggers.has(index)) return result.unavailable;
  }
  return undefined;
}

/** The lowest replica count that interrupts no protected work. */
function computeHold(
  lookup: BusyLookup,
  busy: BusyPods,
  current: number,
  isActive: boolean,
): { replicas: number; cause: BusyCause } {
  const pods = (lookup.pods ?? []).filter(({ isTerminating }) => !isTerminating);
  const busyCount = busy.protected.size;
  // A starting pod takes a waiting message as soon as it connects, which may be before it receives SIGTERM.
  const awaitsStart = (name: string): boolean => isActive && busyCount > 0 && busy.starting.has(name);
  const possiblyBusy = pods.filter(
    ({ name }) => busy.protected.has(name) || awaitsStart(name) || (busy.isStale && !busy.short.has(name)),
  );
  const orderedReplicas = pods.length - countRemovable(pods, new Set(possiblyBusy.map(({ name }) => name)));
  const unmappedReplicas = busy.unmappedCount > 0 ? busyCount + busy.unmappedCount : Number(busy.hasWork);
  const replicas = Math.min(current, Math.max(orderedReplicas, unmappedReplicas));
  if (unmappedReplicas > orderedReplicas) return { replicas, cause: { type: "unmapped", busyCount: unmappedReplicas } };
  if (busyCount === 0) return { replicas, cause: { type: "pending" } };
  return { replicas, cause: { type: "pods", busyCount, isBlockedByOrder: replicas > busyCount } };
}

function listInterruptions(
  lookup: BusyLookup,
  busy: BusyPods,
  replicas: number,
  isExpired: boolean,
): ProtectionPlan["interruptions"] {
  const pods = (lookup.pods ?? []).filter(({ isTerminating }) => !isTerminating);
  const removed = sortByRemoval(pods, busy.protected).slice(0, Math.max(0, pods.length - replicas));
  return removed.flatMap(({ name: pod }): ProtectionPlan["interruptions"] => {
    if (busy.protected.has(pod)) return [{ pod, reason: isExpired ? "timeout" : "maxReplicaCount" }];
    return busy.short.get(pod) ? [{ pod, reason: "shortMessages" }] : [];
  });
}

/** `recommended` is the count that an HPA is heading for, in HPA mode. */
export function protectBusyPods(
  context: DecisionContext,
  recommended: number,
): { state: ProtectionState; plan?: ProtectionPlan } {
  const { config, input, recorder, now } = context;
  const { replicas: current } = input;
  const isHpaStep = config.mode === "hpa" && recorder.count >= current;
  const desired = isHpaStep ? Math.max(recommended, config.minActiveReplicas) : recorder.count;
  const { longWorkAt, supportedTriggers } = context.state.protection;
  if (!input.protection || config.busyTimeoutMs === 0 || desired >= current) {
    return { state: { histories: INITIAL_PROTECTION.histories, longWorkAt, supportedTriggers } };
  }

  const dueSince = context.state.protection.dueSince ?? now;
  const until = dueSince + config.busyTimeoutMs;
  const { lookup } = input.protection;
  let state: ProtectionState = { ...context.state.protection, dueSince };
  if (!lookup || lookup.at < dueSince - MAX_LOOKUP_AGE_MS) {
    recorder.applyMin(current, { kind: "busy", until, cause: { type: "pending" } });
    return { state, plan: { nextLookupAt: now, interruptions: [] } };
  }
  state = recordLookup(state, lookup);
  const isLagging = isAwaitingStatistics(state.statisticsLag);
  const busy = findBusyPods(
    lookup,
    findShortConsumers(state, listAllConsumers(lookup), lookup.at, config.busyTimeoutMs),
    isLagging,
  );
  const error = findLookupError(lookup, state);
  const { isActive, cooldown } = context.state;
  const wasActive = isActive === true || lookup.at - (cooldown.inactiveSince ?? 0) < RECENT_ACTIVITY_MS;
  const hold = error
    ? { replicas: current, cause: { type: "failed" as const, error } }
    : computeHold(lookup, busy, current, wasActive);
  if (now < until && hold.replicas > desired) {
    // An HPA owns every count but the idle one, so in HPA mode that step is taken whole or not at all.
    const replicas = config.mode === "hpa" ? current : Math.max(hold.replicas, config.minActiveReplicas);
    recorder.applyMin(Math.min(replicas, current, config.maxReplicas), { kind: "busy", until, cause: hold.cause });
  }

  const pods = (lookup.pods ?? []).filter(({ isTerminating }) => !isTerminating);
  const canMark = lookup.canMarkPods && !error && (desired > 0 || now < until);
  const podsToMark = canMark
    ? selectPodsToMark(pods, busy.protected.union(busy.advisory), pods.length - desired)
    : undefined;
  // Where nothing holds the count, it waits for one round of deletion costs, so that a changing set cannot delay it.
  const awaitsMarks = podsToMark?.length && !pods.some(({ isMarked }) => isMarked);
  const isStale = now - lookup.at > MAX_LOOKUP_AGE_MS && recorder.count < current;
  if (awaitsMarks || isStale)
    recorder.applyMin(current, { kind: "busy", until: Math.max(until, now + 1), cause: { type: "pending" } });
  const intervalMs = LOOKUP_INTERVAL_MS[isLagging || now - dueSince < FAST_LOOKUP_PERIOD_MS ? "fast" : "slow"];
  const interruptions = recorder.count < current ? listInterruptions(lookup, busy, recorder.count, now >= until) : [];
  return { state, plan: { nextLookupAt: isStale ? now : lookup.at + intervalMs, podsToMark, interruptions } };
}
