// Whether a cron window is open: it is from each start until the first end after it.
import defer * as croner from "croner";
import { LRUCache } from "lru-cache";
import { createCron, hasNextRun, type Schedule } from "./schedule.ts";

export interface Window {
  start: Schedule;
  end: Schedule;
  timezone: string;
}

export interface WindowState {
  isOpen: boolean;
  /** The latest start or end; -Infinity if there has been none. */
  since: number;
  /** The next start or end that can change `isOpen`; Infinity if there is none. */
  until: number;
}

type TimeZone = Parameters<typeof createCron>[1];

function getLastRun({ fields }: Schedule, zone: TimeZone, now: number): number {
  if (!hasNextRun(fields)) return -Infinity;
  const nextSecond = new Date(Math.floor(now / 1000) * 1000 + 1000);
  return createCron(fields, zone).previousRuns(1, nextSecond)[0]?.getTime() ?? -Infinity;
}

function getNextRun({ fields }: Schedule, zone: TimeZone, now: number): number {
  return (hasNextRun(fields) && createCron(fields, zone).nextRun(new Date(now))?.getTime()) || Infinity;
}

/** Times that daylight saving skips all fire when the clock jumps, so they are ordered by wall-clock time. */
function isStartLater({ start, end, timezone }: Window, at: number): boolean {
  const { year, month, day, hour, minute } = new croner.CronDate(new Date(at), start.timezone ?? timezone);
  const wallClockTime = Date.UTC(year, month, day, hour, minute);
  return getLastRun(start, { utcOffset: 0 }, wallClockTime) >= getLastRun(end, { utcOffset: 0 }, wallClockTime);
}

function computeWindowState(window: Window, now: number): WindowState {
  const { start, end } = window;
  const getZone = ({ timezone = window.timezone }: Schedule): TimeZone => ({ timezone });
  const started = getLastRun(start, getZone(start), now);
  const ended = getLastRun(end, getZone(end), now);
  const isOpen = started === ended ? Number.isFinite(started) && isStartLater(window, started) : started > ended;
  const nextSchedule = isOpen ? end : start;
  return { isOpen, since: Math.max(started, ended), until: getNextRun(nextSchedule, getZone(nextSchedule), now) };
}

const stateCache = new LRUCache<string, WindowState>({ max: 1000 });

export function getWindowAt(window: Window, now: number): WindowState {
  const key = JSON.stringify([window.timezone, window.start, window.end]);
  const last = stateCache.get(key);
  if (last && last.since <= now && now < last.until) return last;
  const state = computeWindowState(window, now);
  stateCache.set(key, state);
  return state;
}
