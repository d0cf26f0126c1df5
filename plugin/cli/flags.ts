// kubectl passes flags to a plugin unparsed, so the cluster flags are declared here.
import type { Flags, FlagValues } from "../../engine/cli/command.ts";
import { GO_UNITS_MS, parseDuration, parseGoDuration } from "../../engine/util/duration.ts";

export const CLUSTER_FLAGS = {
  namespace: { type: "string", alias: "n", valueHint: "NAME", description: "The namespace; else the context's" },
  context: { type: "string", valueHint: "NAME", description: "The kubeconfig context to use" },
  kubeconfig: { type: "string", valueHint: "FILE", description: "The kubeconfig; else KUBECONFIG or ~/.kube/config" },
  as: { type: "string", valueHint: "USER", description: "The user to impersonate" },
  "as-group": { type: "string", multiple: true, valueHint: "GROUP", description: "A group to impersonate; may repeat" },
  "request-timeout": { type: "string", valueHint: "TIME", description: "The timeout of one request (default 10s)" },
} as const satisfies Flags;

export type ClusterFlags = Partial<FlagValues<typeof CLUSTER_FLAGS>>;

/** `d` is accepted for `--at +1d`. */
const UNITS_MS = { ...GO_UNITS_MS, d: 86_400_000 };

/** As in kubectl, a number with no unit is seconds. */
export function parseDurationFlag(text: string): number | undefined {
  return parseDuration(text, 1000, UNITS_MS);
}

/** For a flag that has no default unit. */
export function parseDurationWithUnit(text: string): number | undefined {
  return parseGoDuration(text, UNITS_MS);
}

export function parseReplicas(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (!/^\d{1,9}$/.test(text)) throw new Error(`--replicas takes a whole number, 0 or more, not "${text}"`);
  return Number(text);
}

const DATE_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/;

/** The latest moment up to `now` with this local clock time. */
function parseClockTime(text: string, now: number): number | undefined {
  const match = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/.exec(text);
  if (!match) return undefined;
  const date = new Date(now);
  date.setHours(Number(match[1]), Number(match[2]), Number(match[3] ?? 0), 0);
  return date.getTime() > now ? date.setDate(date.getDate() - 1) : date.getTime();
}

/** RFC 3339 with optional seconds and zone (default: this machine's), a past clock time, or a duration from now. */
export function parseTime(text: string | undefined, now: number): number | undefined {
  if (text === undefined) return undefined;
  if (text === "now") return now;
  const clockTime = parseClockTime(text, now);
  if (clockTime !== undefined) return clockTime;
  const offset = /^[+-]/.test(text) ? parseDurationFlag(text.slice(1)) : undefined;
  const [, date, time = "00:00", zone = ""] = DATE_TIME.exec(text.toUpperCase()) ?? [];
  // Date.parse would take 30 February for 2 March.
  const isRealDay = new Date(`${date}T00:00Z`).getUTCDate() === Number(date?.slice(8));
  const absoluteTime = isRealDay ? Date.parse(`${date}T${time}${zone}`) : Number.NaN;
  const at = new Date(offset === undefined ? absoluteTime : now + (text[0] === "-" ? -offset : offset)).getTime();
  if (Number.isNaN(at)) throw new Error(`--at takes a time such as 2027-03-01T09:00Z, or +2h, not "${text}"`);
  return at;
}
