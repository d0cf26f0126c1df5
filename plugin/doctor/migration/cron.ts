// Compares a cron window under both rules. keda-ts opens it if the previous firing was a start, and KEDA if the next
// firing is an end, so they differ wherever starts and ends do not alternate.
import { createCron, hasNextRun, type Schedule } from "../../../engine/triggers/scalers/cron/schedule.ts";
import type { Window } from "../../../engine/triggers/scalers/cron/window.ts";

const HORIZON_MS = 366 * 86_400_000;
/** Covers a year of hourly windows. */
const MAX_FIRINGS = 18_000;

export interface WindowDifference {
  /** As wall-clock time in the window's time zone, or as UTC with a `Z` if its schedules have different zones. */
  from: string;
  until: string;
  openOn: "KEDA" | "keda-ts";
}

/** Returns the first interval after `now`, within a year, in which the window is open under only one rule. */
export function findWindowDifference({ start, end, timezone }: Window, now: number): WindowDifference | undefined {
  // Within one zone the order of firings is that of their wall-clock times, which need no costly conversion.
  const isOneZone = (start.timezone ?? timezone) === (end.timezone ?? timezone);
  const createIterator = (schedule: Schedule): ((after: number) => number) => {
    const cron = createCron(
      schedule.fields,
      isOneZone ? { utcOffset: 0 } : { timezone: schedule.timezone ?? timezone },
    );
    return (after) => (hasNextRun(schedule.fields) && cron.nextRun(new Date(after))?.getTime()) || Infinity;
  };
  const formatTime = (at: number): string =>
    Number.isFinite(at) ? `${new Date(at).toISOString().slice(0, 16)}${isOneZone ? "" : "Z"}` : "indefinitely";
  const [getNextStart, getNextEnd] = [createIterator(start), createIterator(end)];
  let [nextStart, nextEnd] = [getNextStart(now), getNextEnd(now)];
  for (let count = 0; count < MAX_FIRINGS; count++) {
    const at = Math.min(nextStart, nextEnd);
    if (!Number.isFinite(at) || at > now + HORIZON_MS) return undefined;
    const isOpen = at === nextStart;
    if (isOpen) nextStart = getNextStart(at);
    if (at === nextEnd) nextEnd = getNextEnd(at);
    if (isOpen !== nextEnd <= nextStart)
      return {
        from: formatTime(at),
        until: formatTime(Math.min(nextStart, nextEnd)),
        openOn: isOpen ? "keda-ts" : "KEDA",
      };
  }
  return undefined;
}
