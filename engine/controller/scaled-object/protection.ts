// Carries out the protection plan of a decision: looks up busy pods, and sets and removes deletion costs.
import { API } from "../../api/paths.ts";
import type { Pod } from "../../api/workloads.ts";
import { hasStatus } from "../../kube/client.ts";
import type { ProtectionPlan } from "../../scaling/decision.ts";
import { sleep } from "../../util/clock.ts";
import { CoalescingTimer } from "../../util/coalescing-timer.ts";
import { log } from "../../util/log.ts";
import { getErrorMessage } from "../../util/messages.ts";
import { createNormalEvent, createWarningEvent } from "../status/events.ts";
import { WriteCancelledError } from "../write-queue.ts";
import { hasMarkLabel, PROPAGATION_MS, toWorkloadPod } from "./deletion-costs.ts";
import type { ScaledObjectEvaluator } from "./evaluator.ts";
import { MissingSelectorError } from "./scale-target.ts";

const CLEANUP_DELAY_MS = 2000;
/** After a failed patch, scale-down proceeds as if pods could not be ordered, for this long. */
const PATCH_RETRY_MS = 60_000;

const INTERRUPTION_CAUSES: Record<ProtectionPlan["interruptions"][number]["reason"], string> = {
  timeout: "keda-ts.dev/busy-timeout has expired",
  maxReplicaCount: "the count exceeds maxReplicaCount",
  shortMessages: "it has had only short messages",
};

export class PodProtection {
  /** The pods removed while busy, by reason. */
  readonly interruptionCounts: Record<string, number> = {};
  #lazyTimer: CoalescingTimer | undefined;
  #plan: ProtectionPlan | undefined;
  /** The pods of the latest look-up. */
  #pods: Pod[] = [];
  #mayHaveMarks = false;
  #patchFailedAt = Number.NEGATIVE_INFINITY;
  #isRunning = false;

  constructor(
    private readonly evaluator: ScaledObjectEvaluator,
    private readonly onLookup: () => void,
  ) {
    const { context, isActive } = evaluator.managed;
    if (isActive) void context.deletionCosts.removeStale();
  }

  /** Call after each decision has been applied, and with undefined when scaling is suspended. */
  update(plan: ProtectionPlan | undefined, isWritten = false): void {
    const { managed } = this.evaluator;
    for (const { pod, reason } of isWritten ? (plan?.interruptions ?? []) : []) {
      this.interruptionCounts[reason] = (this.interruptionCounts[reason] ?? 0) + 1;
      const createEvent = reason === "shortMessages" ? createNormalEvent : createWarningEvent;
      managed.recordEvent(
        createEvent("BusyPodRemoved", `Pod ${pod} is removed while busy: ${INTERRUPTION_CAUSES[reason]}`),
      );
    }
    const hadPlan = this.#plan !== undefined;
    // After a write, the ReplicaSet controller needs the present costs, and the look-up is out of date.
    const now = managed.context.clock.now();
    this.#plan = plan && isWritten ? { nextLookupAt: now + PROPAGATION_MS, interruptions: [] } : plan;
    if (isWritten || !plan) this.#discardLookup();
    if (this.#plan) this.#timer.set(this.#listCostChanges().length > 0 ? now : this.#plan.nextLookupAt);
    else if (hadPlan) this.#timer.set(this.#mayHaveMarks ? now + CLEANUP_DELAY_MS : undefined);
  }

  /** Created on first use, to save memory while nothing scales down. */
  get #timer(): CoalescingTimer {
    this.#lazyTimer ??= new CoalescingTimer(this.evaluator.managed.context.timers, () => void this.#run());
    return this.#lazyTimer;
  }

  #discardLookup(): void {
    this.evaluator.busyLookup = undefined;
    this.#pods = [];
  }

  #listCostChanges(): { pod: Pod; isMarked: boolean }[] {
    const names = this.#plan?.podsToMark;
    const pods = names ? this.#pods.filter(({ metadata }) => !metadata.deletionTimestamp) : [];
    return pods
      .map((pod) => ({ pod, isMarked: names?.includes(pod.metadata.name) ?? false }))
      .filter(({ pod, isMarked }) => (isMarked ? !toWorkloadPod(pod).isMarked : hasMarkLabel(pod)));
  }

  async #run(): Promise<void> {
    if (this.#isRunning) return;
    this.#isRunning = true;
    const { managed } = this.evaluator;
    const { clock, deletionCosts } = managed.context;
    try {
      await deletionCosts.removeStale();
      if (this.#plan && !managed.isStopped) await this.#lookUp();
      else if (this.#mayHaveMarks) await this.#cleanUp();
    } catch (error) {
      if (error instanceof WriteCancelledError) return;
      const { namespace, name } = managed.object.metadata;
      log.warn({ namespace, name, error: getErrorMessage(error) }, "could not set deletion costs");
      this.#patchFailedAt = clock.now();
      if (hasStatus(error, 403, 404)) this.#mayHaveMarks = false;
    } finally {
      this.#isRunning = false;
    }
    // The next decision normally moves this timer. It also covers an object that has been deleted.
    if ((this.#plan && !managed.isStopped) || this.#mayHaveMarks) this.#timer.set(clock.now() + CLEANUP_DELAY_MS);
    if (this.#plan) this.onLookup();
  }

  async #lookUp(): Promise<void> {
    const { managed, triggers } = this.evaluator;
    const { clock, deletionCosts } = managed.context;
    const changes = this.#listCostChanges();
    if (changes.length > 0) {
      // No decision may use a look-up from before the ReplicaSet controller can have seen the new costs.
      this.#discardLookup();
      this.#mayHaveMarks = true;
      await Promise.all(changes.map(({ pod, isMarked }) => deletionCosts.set(pod, isMarked)));
      await sleep(clock, PROPAGATION_MS);
    }
    const [pods, work] = await Promise.all([this.#listPods().catch(() => undefined), triggers.readInFlight()]);
    if (!this.#plan) return;
    const at = clock.now();
    this.#pods = pods ?? [];
    this.#plan = { ...this.#plan, podsToMark: undefined };
    const canMarkPods = at - this.#patchFailedAt >= PATCH_RETRY_MS;
    this.evaluator.busyLookup = { at, pods: pods?.map(toWorkloadPod), work, canMarkPods };
  }

  /** Pods that can never be listed count as none, so that consumers are treated as unmapped. */
  #listPods(): Promise<Pod[]> {
    return this.evaluator.target.list<Pod>(API.Pod).catch((error) => {
      if (error instanceof MissingSelectorError || hasStatus(error, 403)) return [];
      throw error;
    });
  }

  async #cleanUp(): Promise<void> {
    const { managed, target } = this.evaluator;
    const pods = (await this.#listPods()).filter((pod) => !toWorkloadPod(pod).isTerminating);
    const hasPendingRemoval = !managed.isStopped && pods.length > (target.targetState?.replicas ?? pods.length);
    if (hasPendingRemoval || (this.#plan && !managed.isStopped)) return;
    await Promise.all(pods.filter(hasMarkLabel).map((pod) => managed.context.deletionCosts.set(pod, false)));
    this.#mayHaveMarks = false;
  }
}
