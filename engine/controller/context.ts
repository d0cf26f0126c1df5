import type { Registry } from "prom-client";
import type { CredentialPolicy } from "../credentials/policy.ts";
import { isInScope } from "../kube/keda-operator.ts";
import type { SecretCache } from "../kube/secret-cache.ts";
import type { ScalingMode } from "../scaling/config.ts";
import type { Clock } from "../util/clock.ts";
import { TimerQueue } from "../util/coalescing-timer.ts";
import type { SharedInformers } from "./informers.ts";
import type { KedaLeaseMonitor } from "./keda-lease-monitor.ts";
import { FirstReadQueue } from "./polling/first-read-queue.ts";
import { ReadBudgets } from "./polling/read-budgets.ts";
import { DeletionCosts } from "./scaled-object/deletion-costs.ts";
import { EventRecorder } from "./status/events.ts";
import { HistoryWriter } from "./status/history-writer.ts";
import { WriteQueue } from "./write-queue.ts";

export interface ControllerOptions {
  informers: SharedInformers;
  secrets: SecretCache;
  keda: KedaLeaseMonitor;
  /** The namespaces that KEDA keeps while its Lease is live. Empty or unset: all. */
  kedaNamespaces?: readonly string[];
  policy: CredentialPolicy;
  registry: Registry;
  mode: ScalingMode;
  /** Compute and report decisions, but never write to workloads. */
  observe: boolean;
  /** The namespace of the Lease. */
  namespace: string;
  /** A label selector for the objects that this controller scales. */
  selector?: string;
  /** The suffix of the Lease name, where several controllers share a cluster. */
  shard?: string;
  syncPeriodMs?: number;
  /** The default name of the cluster in CloudEvents. */
  clusterName?: string;
}

/** active: polls, decides and writes. observe: polls and decides. standby: polls only for an HPA's request. */
export type ControllerRole = "active" | "observe" | "standby";

export interface Leadership {
  role: ControllerRole;
  identity?: string;
  /** When the previous leader released the Lease. Unset if it expired, or if this process lost and regained it. */
  leaseReleasedAt?: number;
}

export interface PollerContext {
  clock: Clock;
  timers: TimerQueue;
  readBudgets: ReadBudgets;
}

export interface ControllerContext extends ControllerOptions, Leadership, PollerContext {
  firstReads: FirstReadQueue;
  writes: WriteQueue;
  events: EventRecorder;
  histories: HistoryWriter;
  deletionCosts: DeletionCosts;
  /** In the context of one object: what showed that KEDA scales it outside `kedaNamespaces`. */
  secondWriterEvidence?: string;
  /** In the context of one object: the watch added it during this role, so no previous leader had it. */
  isAddedInRole?: boolean;
}

/** A cluster-scoped object, whose `namespace` is undefined, is reserved for any live KEDA. */
export function isReservedForKeda(
  { keda, kedaNamespaces = [] }: Pick<ControllerOptions, "keda" | "kedaNamespaces">,
  namespace: string | undefined,
): boolean {
  return (!namespace || isInScope(kedaNamespaces, namespace)) && keda.isLive;
}

/** `canWrite` is checked immediately before each write is sent. */
export function createContext(
  options: ControllerOptions,
  leadership: Leadership,
  canWrite: () => boolean,
): ControllerContext {
  const { kube, clock } = options.informers;
  const writes = new WriteQueue(canWrite);
  const events = new EventRecorder(kube, writes, clock);
  const histories = new HistoryWriter(options.informers, canWrite);
  const deletionCosts = new DeletionCosts(options.informers, writes, options.shard);
  const polling = {
    clock,
    timers: new TimerQueue(clock),
    firstReads: new FirstReadQueue(clock),
    readBudgets: new ReadBudgets(),
  };
  return {
    ...options,
    ...leadership,
    ...polling,
    writes,
    events,
    histories,
    deletionCosts,
  };
}
