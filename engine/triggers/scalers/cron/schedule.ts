// Cron expressions and time zones as parameters. Many objects share a few of each, so results are cached.

import type { Cron, CronOptions } from "croner";
import defer * as croner from "croner";
import { LRUCache } from "lru-cache";
import { defineParameterType } from "../../parameters/types.ts";
import { parseFields } from "./fields.ts";

export interface Schedule {
  /** The five fields, in one canonical spelling if KEDA accepts them. */
  fields: string;
  /** From a `CRON_TZ=` prefix, which overrides the trigger's. */
  timezone: string | undefined;
}

const DIALECT: CronOptions = { mode: "5-part", sloppyRanges: true };

export function createCron(fields: string, zone: Pick<CronOptions, "timezone" | "utcOffset">): Cron {
  return new croner.Cron(fields, { ...DIALECT, ...zone });
}

function memoizePredicate(isValid: (input: string) => boolean): (input: string) => boolean {
  const evaluations = new LRUCache<string, boolean>({ max: 1000, memoMethod: (input) => isValid(input) });
  return (input) => evaluations.memo(input);
}

const isZone = memoizePredicate((timeZone) => {
  try {
    return Boolean(new Intl.DateTimeFormat("en-US", { timeZone }));
  } catch {
    return false;
  }
});

const isPattern = memoizePredicate((fields) => croner.Cron.validate(fields, DIALECT).valid);

/** False for a date that never occurs, such as 30 February. */
export const hasNextRun: (fields: string) => boolean = memoizePredicate(
  (fields) => createCron(fields, { utcOffset: 0 }).nextRun(new Date(0)) !== null,
);

function parseZone(input: string): string | undefined {
  // KEDA's image keeps its local time in UTC.
  if (input === "Local") return "UTC";
  return isZone(input) ? input : undefined;
}

function parseSchedule(input: string): Schedule | undefined {
  const tokens = input.split(/\s+/);
  const raw = /^(?:CRON_)?TZ=(.*)$/.exec(tokens[0] ?? "")?.[1];
  const timezone = raw === undefined ? undefined : parseZone(raw);
  const parts = timezone ? tokens.slice(1) : tokens;
  if (parts.length !== 5) return undefined;
  const expanded = parseFields(parts);
  if (expanded) return { fields: expanded.map(String).join(" "), timezone };
  // Beyond KEDA's syntax, such as 7 for Sunday or L for the last day.
  const fields = parts.join(" ");
  return !fields.includes(":") && isPattern(fields) ? { fields, timezone } : undefined;
}

export const timeZone = defineParameterType("an IANA time zone such as Europe/Berlin", parseZone);
export const schedule = defineParameterType(
  "five cron fields (minute, hour, day, month, weekday) such as 0 8 * * 1-5",
  parseSchedule,
);
