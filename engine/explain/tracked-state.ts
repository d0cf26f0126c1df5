// An object's excess over the last day, and the start of each of its problems. Pure.
// The excess is stored as a rate with its start time, so a constant excess needs no write.
import { z } from "zod";
import { addExcess, EXCESS_CAUSES, type Excess } from "./excess.ts";

export const TRACKED_PROBLEMS = ["failing", "fallback", "capped", "overwritten"] as const;
export type TrackedProblem = (typeof TRACKED_PROBLEMS)[number];

export const RETAINED_HOURS = 24;
const HOUR_MS = 3_600_000;

const excessSchema = z.partialRecord(z.enum(EXCESS_CAUSES), z.number());
const trackedStateSchema = z.object({
  at: z.number(),
  /** The replicas above demand since `at`. */
  excess: excessSchema,
  /** The replica-hours before `at`, by hour since the epoch. Oldest first. */
  hours: z.array(z.tuple([z.number(), excessSchema])),
  /** When each current problem began. */
  since: z.partialRecord(z.enum(TRACKED_PROBLEMS), z.number()),
});

export type TrackedState = z.infer<typeof trackedStateSchema>;

export interface TrackedObservation {
  excess: Excess;
  problems: Record<TrackedProblem, boolean>;
}

export function parseTrackedState(json = ""): TrackedState | undefined {
  try {
    return trackedStateSchema.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}

function accumulateHours({ at, excess, hours }: TrackedState, now: number): TrackedState["hours"] {
  const firstHour = Math.floor(now / HOUR_MS) - RETAINED_HOURS + 1;
  const retained = new Map(hours.filter(([hour]) => hour >= firstHour));
  if (Object.keys(excess).length === 0) return [...retained];
  for (let hour = Math.max(firstHour, Math.floor(at / HOUR_MS)); hour * HOUR_MS < now; hour++) {
    const overlapMs = Math.min(now, (hour + 1) * HOUR_MS) - Math.max(at, hour * HOUR_MS);
    if (overlapMs > 0) retained.set(hour, addExcess(retained.get(hour) ?? {}, excess, overlapMs / HOUR_MS));
  }
  return [...retained];
}

/** The replica-hours of the current clock hour and the 23 before it. */
export function getReplicaHours(state: TrackedState, now: number): Excess {
  return accumulateHours(state, now).reduce((sum, [, excess]) => addExcess(sum, excess), {} as Excess);
}

/** Returns `state` itself if the observation changes nothing. */
export function updateTrackedState(
  state: TrackedState | undefined,
  { excess, problems }: TrackedObservation,
  now: number,
): TrackedState | undefined {
  const isUnchanged =
    EXCESS_CAUSES.every((cause) => excess[cause] === state?.excess[cause]) &&
    TRACKED_PROBLEMS.every((type) => problems[type] === (state?.since[type] !== undefined));
  if (isUnchanged) return state;
  const since = TRACKED_PROBLEMS.filter((type) => problems[type]).map((type) => [type, state?.since[type] ?? now]);
  return { at: now, excess, hours: state ? accumulateHours(state, now) : [], since: Object.fromEntries(since) };
}
