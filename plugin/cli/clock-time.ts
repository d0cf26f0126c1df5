// Clock times in this machine's time zone.
import { formatAge } from "../../engine/explain/format.ts";

const DAY_MS = 86_400_000;

/** "2027-03-01 03:12:05" */
export function formatClockTime(at: number): string {
  return new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}

/** "UTC" or "UTC+05:30" */
export function formatTimeZone(at: number): string {
  const offsetMinutes = -new Date(at).getTimezoneOffset();
  const offset = new Date(Math.abs(offsetMinutes) * 60_000).toISOString().slice(11, 16);
  return offsetMinutes === 0 ? "UTC" : `UTC${offsetMinutes > 0 ? "+" : "-"}${offset}`;
}

/** "since 03:12 (14m ago)", with the date after a day. */
export function formatSince(at: number, now: number): string {
  return `since ${formatClockTime(at).slice(now - at < DAY_MS ? 11 : 0, 16)} (${formatAge(at, now)})`;
}
