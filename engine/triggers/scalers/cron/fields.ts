// Expands the five fields of a cron expression as KEDA's parser does, to the values that each matches.

/** The values in ascending order, or `*` for no restriction. */
export type FieldValues = number[] | "*";
export type Fields = [
  minutes: FieldValues,
  hours: FieldValues,
  days: FieldValues,
  months: FieldValues,
  weekdays: FieldValues,
];

interface FieldRange {
  min: number;
  max: number;
  names?: string[];
}

const RANGES: FieldRange[] = [
  { min: 0, max: 59 },
  { min: 0, max: 23 },
  { min: 1, max: 31 },
  { min: 1, max: 12, names: "jan feb mar apr may jun jul aug sep oct nov dec".split(" ") },
  { min: 0, max: 6, names: "sun mon tue wed thu fri sat".split(" ") },
];

function parseFieldValue(text: string, { min, names = [] }: FieldRange): number {
  const index = names.indexOf(text.toLowerCase());
  return index >= 0 ? min + index : /^\+?\d+$/.test(text) ? Number(text) : Number.NaN;
}

function parseRange(text: string, range: FieldRange): FieldValues | undefined {
  const [, from = "", to, rawStep] = /^([^-/]+)(?:-([^-/]+))?(?:\/(\+?\d+))?$/.exec(text) ?? [];
  const step = Number(rawStep ?? 1);
  const isWildcard = from === "*" || from === "?";
  if (isWildcard && step === 1) return "*";
  const first = isWildcard ? range.min : parseFieldValue(from, range);
  const defaultLast = rawStep ? range.max : first;
  const last = isWildcard ? range.max : to ? parseFieldValue(to, range) : defaultLast;
  if (!(range.min <= first && first <= last && last <= range.max && step > 0)) return undefined;
  return Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, index) => first + index * step);
}

function parseField(text: string, range: FieldRange): FieldValues | undefined {
  const items = text.split(",").flatMap((item) => (item ? [parseRange(item, range)] : []));
  if (items.length === 0 || items.includes(undefined)) return undefined;
  return items.includes("*") ? "*" : [...new Set(items.flat() as number[])].sort((a, b) => a - b);
}

/** Every spelling of one set of values gives the same result. */
export function parseFields(texts: string[]): Fields | undefined {
  const parsed = RANGES.map((range, index) => parseField(texts[index] ?? "", range));
  if (!parsed.every((values) => values !== undefined)) return undefined;
  const fields = RANGES.map(({ min, max }, index) => (parsed[index]?.length === max - min + 1 ? "*" : parsed[index]));
  // If both the day and the weekday are restricted, either may match, so a complete list in one matches every date.
  const isEitherDay = parsed[2] !== "*" && parsed[4] !== "*";
  if (isEitherDay && (fields[2] === "*" || fields[4] === "*")) fields[2] = fields[4] = "*";
  return fields as Fields;
}

function includesValue(values: FieldValues, value: number): boolean {
  return values === "*" || values.includes(value);
}

export function matchesDate([, , days, months, weekdays]: Fields, date: Date): boolean {
  const [isDay, isWeekday] = [includesValue(days, date.getUTCDate()), includesValue(weekdays, date.getUTCDay())];
  const isMatch = days === "*" || weekdays === "*" ? isDay && isWeekday : isDay || isWeekday;
  return isMatch && includesValue(months, date.getUTCMonth() + 1);
}

/** The minutes after midnight at which the schedule fires on a matching date. */
export function listMinutesOfDay([minutes, hours]: Fields): number[] {
  const expandValues = (values: FieldValues, count: number) => (values === "*" ? [...Array(count).keys()] : values);
  return expandValues(hours, 24).flatMap((hour) => expandValues(minutes, 60).map((minute) => hour * 60 + minute));
}
