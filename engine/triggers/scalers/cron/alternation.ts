// Finds two consecutive starts or ends. Between them keda-ts follows the previous firing, and KEDA the next one.
import { LRUCache } from "lru-cache";
import { type Fields, listMinutesOfDay, matchesDate, parseFields } from "./fields.ts";

type Boundary = "start" | "end";
type Firing = Record<Boundary, boolean>;

/** Two years, so that the result depends on no clock and covers each date and the change of year. */
const FIRST_DAY = Date.UTC(2027, 0, 1);
const DAY_COUNT = 731;

function listFirings(start: Fields | undefined, end: Fields | undefined): Firing[] {
  const [starts, ends] = [new Set(start && listMinutesOfDay(start)), new Set(end && listMinutesOfDay(end))];
  const minutes = [...starts.union(ends)].sort((a, b) => a - b);
  return minutes.map((minute) => ({ start: starts.has(minute), end: ends.has(minute) }));
}

function findRepeat(start: Fields, end: Fields): Boundary | undefined {
  const firingsByDayType = new Map<string, Firing[]>();
  let previous: Firing | undefined;
  for (let day = 0; day < DAY_COUNT; day++) {
    const date = new Date(FIRST_DAY + day * 86_400_000);
    const [hasStart, hasEnd] = [matchesDate(start, date), matchesDate(end, date)];
    const dayType = `${hasStart} ${hasEnd}`;
    const known = firingsByDayType.get(dayType);
    const firings = known ?? listFirings(hasStart ? start : undefined, hasEnd ? end : undefined);
    firingsByDayType.set(dayType, firings);
    // The firings within a known type of day have been compared already.
    for (const firing of known ? firings.slice(0, 1) : firings) {
      if (previous && previous.start !== firing.end) return previous.start ? "start" : "end";
      previous = firing;
    }
    previous = firings.at(-1) ?? previous;
  }
  return undefined;
}

const results = new LRUCache<string, { boundary?: Boundary }>({
  max: 1000,
  memoMethod(key) {
    const [start, end] = key.split("\n").map((fields) => parseFields(fields.split(" ")));
    return { boundary: start && end && findRepeat(start, end) };
  },
});

/** The schedule that fires twice in a row, if any. Both are five fields in one time zone. */
export function findRepeatedBoundary(start: string, end: string): Boundary | undefined {
  return results.memo(`${start}\n${end}`).boundary;
}
