// Records what happens to one object: in memory for explain, in the log, and in its ScalingHistory.
import type { HistoryEntry, HistoryReading } from "../../api/scaling-history.ts";
import { type Excess, isCapped } from "../../explain/excess.ts";
import { formatTimestamp } from "../../explain/format.ts";
import type { ChartPoint, ScaleEvent } from "../../explain/response.ts";
import { getFailure } from "../../explain/status.ts";
import { type TrackedObservation, type TrackedState, updateTrackedState } from "../../explain/tracked-state.ts";
import type { ScalingDecision } from "../../scaling/decision.ts";
import type { JobDecision } from "../../scaling/jobs.ts";
import type { TriggerConfig } from "../../scaling/trigger-config.ts";
import { log } from "../../util/log.ts";
import type { ControllerContext } from "../context.ts";
import type { CommonStatus } from "./conditions.ts";
import type { RecordOwner } from "./history-record.ts";
import { getMessageIfTrue, getTransitions } from "./transitions.ts";

const MAX_CHANGES = 10;
const MAX_POINTS = 60;
/** Past half of those, a new value replaces a point younger than this, so that a noisy metric covers ten minutes. */
const POINT_SPACING_MS = 10_000;
const MAX_READINGS = 8;
const MAX_REASON_LENGTH = 400;
const MAX_TRIGGER_NAME_LENGTH = 63;

interface HistoryHost extends RecordOwner {
  readonly context: ControllerContext;
  readonly status: { readonly latest: CommonStatus | undefined };
}

export interface StatusObservation {
  status: CommonStatus;
  decision: ScalingDecision | JobDecision | undefined;
  excess: Excess;
  isOverwritten?: boolean;
}

/** The winner's reading comes first, so that the limit never drops it. */
export function getReadings(triggers: TriggerConfig[], decision: ScalingDecision | JobDecision): HistoryReading[] {
  const keepFinite = (value: number | undefined): number | undefined => (Number.isFinite(value) ? value : undefined);
  return triggers
    .toSorted((a, b) => Number(b.index === decision.winner) - Number(a.index === decision.winner))
    .slice(0, MAX_READINGS)
    .map(({ index, name, metric }) => ({
      index,
      name: name.slice(0, MAX_TRIGGER_NAME_LENGTH),
      value: keepFinite(decision.triggers[index]?.value),
      target: keepFinite(decision.triggers[index]?.target),
      unit: metric?.unit || undefined,
    }));
}

export class History {
  readonly changes: ScaleEvent[] = [];
  readonly chart: ChartPoint[] = [];
  /** Undefined until the object has an excess or a problem. */
  trackedState: TrackedState | undefined;
  scaleUpCount = 0;
  scaleDownCount = 0;
  #loggedFailure: string | undefined;

  constructor(private readonly host: HistoryHost) {}

  /** A change of count that keda-ts or its HPA made. */
  addChange(change: ScaleEvent, readings?: HistoryReading[]): void {
    if (change.to > change.from) this.scaleUpCount++;
    else this.scaleDownCount++;
    this.#addRecent(change);
    this.#addEntry(change.at, { ...change, type: "scale", readings });
  }

  addExternalWrite({ at, from, to }: Omit<ScaleEvent, "reason">, manager: string | undefined): void {
    const reason = `set by ${manager ? `field manager ${manager}` : "another client"}`;
    const { namespace, name } = this.host.object.metadata;
    log.info({ namespace, name, from, to, manager }, "replicas changed externally");
    this.#addRecent({ at, from, to, reason });
    this.#addEntry(at, { type: "externalWrite", from, to, reason, manager });
  }

  addPoint(at: number, value: number | undefined, replicas: number): void {
    const metric = value ?? null;
    const last = this.chart.at(-1);
    if (last?.[1] === metric && last[2] === replicas) return;
    const before = this.chart.length > MAX_POINTS / 2 ? this.chart.at(-2) : undefined;
    if (last && before?.[2] === replicas && last[2] === replicas && last[0] - before[0] < POINT_SPACING_MS) {
      this.chart.pop();
    }
    if (this.chart.push([at, metric, replicas]) > MAX_POINTS) this.chart.shift();
  }

  /** Call before passing `status` to the status writer, because transitions are relative to its latest status. */
  observeStatus({ status, decision, excess, isOverwritten = false }: StatusObservation): void {
    const { context, object } = this.host;
    const now = context.clock.now();
    const { reason, message: error } = getFailure({ status }) ?? {};
    const { namespace, name } = object.metadata;
    // Compared in memory, so that a new leader logs the failures that it inherits.
    if (error && error !== this.#loggedFailure)
      log.warn({ kind: object.kind, namespace, name, reason, error }, "failing");
    this.#loggedFailure = error;
    for (const transition of getTransitions(this.host.status.latest, status)) {
      if (transition.type === "recovery") log.info({ kind: object.kind, namespace, name }, "recovered");
      this.#addEntry(now, transition);
    }
    const problems = {
      failing: error !== undefined,
      fallback: getMessageIfTrue(status, "Fallback") !== undefined,
      capped: decision !== undefined && isCapped(decision),
      overwritten: isOverwritten,
    };
    context.histories.runWhenLoaded(this.host, () => this.#track({ excess, problems }, now));
  }

  #track(observation: TrackedObservation, now: number): void {
    const { histories } = this.host.context;
    const previous = this.trackedState ?? histories.takeStoredState(this.host.object);
    this.trackedState = updateTrackedState(previous, observation, now);
    if (this.trackedState !== previous) histories.enqueue(this.host);
  }

  #addRecent(change: ScaleEvent): void {
    if (this.changes.push(change) > MAX_CHANGES) this.changes.shift();
  }

  #addEntry(at: number, entry: Omit<HistoryEntry, "at">): void {
    const reason = entry.reason.slice(0, MAX_REASON_LENGTH);
    this.host.context.histories.enqueue(this.host, { ...entry, at: formatTimestamp(at), reason });
  }
}
