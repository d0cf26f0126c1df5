// Formats and parses times with Go's layouts, which spell out the reference time: 2006-01-02 15:04:05 -0700.
type Zoned = Temporal.ZonedDateTime;

interface TimeFields {
  year: number;
  month: number;
  day: number;
  hour: number;
  minute: number;
  second: number;
  nanosecond?: number;
  dayOfYear?: number;
  isAfternoon?: boolean;
  offset?: string;
}

interface LayoutElement {
  format(time: Zoned): string;
  /** The source of a regular expression without capturing groups. */
  pattern: string;
  parse(text: string): Partial<TimeFields>;
}

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split(" ");
const ELEMENT =
  /(January|Jan(?![a-z])|Monday|Mon(?![a-z])|MST|2006|002|0[1-6]|15|__2|_2(?!006)|[1-5]|PM|pm|[-Z]07(?::00:00|0000|:00|00)?|[.,](?:0+|9+)(?!\d))/;

function padNumber(value: number, width: number, fill = "0"): string {
  return String(value).padStart(width, fill);
}

function defineNumber(field: keyof TimeFields & keyof Zoned, width: number, fill = "0"): LayoutElement {
  return {
    format: (time) => padNumber(Number(time[field]), width, fill),
    pattern: fill === "0" && width > 1 ? `\\d{${width}}` : ` {0,${width - 1}}\\d{1,${Math.max(width, 2)}}`,
    parse: (text) => ({ [field]: Number(text) }),
  };
}

function defineName(field: "month" | "dayOfWeek", names: string[], length?: number): LayoutElement {
  const shortened = names.map((name) => name.slice(0, length));
  return {
    format: (time) => shortened[time[field] - 1] ?? "",
    pattern: shortened.join("|"),
    parse: (text) => ({ [field]: shortened.findIndex((name) => name.toLowerCase() === text.toLowerCase()) + 1 }),
  };
}

function defineMeridiem(morning: string, afternoon: string): LayoutElement {
  return {
    format: ({ hour }) => (hour < 12 ? morning : afternoon),
    pattern: "am|pm",
    parse: (text) => ({ isAfternoon: text.toLowerCase() === "pm" }),
  };
}

function defineOffset(element: string): LayoutElement {
  const digits = element.slice(1);
  return {
    format({ offset }) {
      if (element.startsWith("Z") && offset === "+00:00") return "Z";
      return `${offset}:00`.replaceAll(":", digits.includes(":") ? ":" : "").slice(0, element.length);
    },
    pattern: `${element.startsWith("Z") ? "Z|" : ""}[+-]${digits.replace(/\d/g, "\\d")}`,
    parse: (text) => ({ offset: /z/i.test(text) ? "UTC" : text.replaceAll(":", "").slice(0, 5) }),
  };
}

function parseFraction(text: string): number {
  return Number(text.slice(1, 10).padEnd(9, "0"));
}

export function getNanosecond({ millisecond, microsecond, nanosecond }: Zoned): number {
  return millisecond * 1e6 + microsecond * 1e3 + nanosecond;
}

function defineFraction(element: string): LayoutElement {
  return {
    format(time) {
      const text = `${element[0]}${padNumber(getNanosecond(time), 9)}`.slice(0, element.length);
      return element.endsWith("9") ? text.replace(/[.,]?0*$/, "") : text;
    },
    // The element for seconds has consumed the fraction.
    pattern: "",
    parse: () => ({}),
  };
}

function defineSecond(width: number): LayoutElement {
  const { format, pattern } = defineNumber("second", width);
  return {
    format,
    pattern: `${pattern}(?:[.,]\\d+)?`,
    parse: (text) => ({ second: Number.parseInt(text, 10), nanosecond: parseFraction(text.replace(/^\d+/, "")) }),
  };
}

function formatZoneName(time: Zoned): string {
  if (time.timeZoneId === "UTC") return "UTC";
  const name = time.toLocaleString("en-US", { timeZoneName: "short" }).split(" ").at(-1) ?? "";
  return /^[A-Z]+$/.test(name) ? name : defineOffset("-0700").format(time);
}

const ELEMENTS: Readonly<Record<string, LayoutElement>> = {
  January: defineName("month", MONTHS),
  Jan: defineName("month", MONTHS, 3),
  Monday: defineName("dayOfWeek", WEEKDAYS),
  Mon: defineName("dayOfWeek", WEEKDAYS, 3),
  MST: {
    format: formatZoneName,
    pattern: "[A-Z]{3,5}",
    parse: (text) => (/^(UTC|GMT)$/.test(text) ? { offset: "UTC" } : {}),
  },
  2006: defineNumber("year", 4),
  "06": {
    format: ({ year }) => padNumber(year % 100, 2),
    pattern: "\\d\\d",
    parse: (text) => ({ year: Number(text) + (Number(text) >= 69 ? 1900 : 2000) }),
  },
  "01": defineNumber("month", 2),
  1: defineNumber("month", 1),
  "02": defineNumber("day", 2),
  _2: defineNumber("day", 2, " "),
  2: defineNumber("day", 1),
  "002": defineNumber("dayOfYear", 3),
  __2: defineNumber("dayOfYear", 3, " "),
  15: { ...defineNumber("hour", 2), pattern: "\\d{1,2}" },
  "03": { ...defineNumber("hour", 2), format: ({ hour }) => padNumber(hour % 12 || 12, 2) },
  3: { ...defineNumber("hour", 1), format: ({ hour }) => String(hour % 12 || 12) },
  "04": defineNumber("minute", 2),
  4: defineNumber("minute", 1),
  "05": defineSecond(2),
  5: defineSecond(1),
  PM: defineMeridiem("AM", "PM"),
  pm: defineMeridiem("am", "pm"),
};

/** Literal text and elements, alternating. */
function splitLayout(layout: string): (string | LayoutElement)[] {
  return layout.split(ELEMENT).map((part, index) => {
    if (index % 2 === 0) return part;
    return ELEMENTS[part] ?? (/^[.,]/.test(part) ? defineFraction(part) : defineOffset(part));
  });
}

export function formatTime(time: Zoned, layout: string): string {
  return splitLayout(layout)
    .map((part) => (typeof part === "string" ? part : part.format(time)))
    .join("");
}

/** `timeZone` applies if `text` has no offset. Throws a RangeError for a date that does not exist. */
export function parseTime(text: string, layout: string, timeZone: string): Zoned | undefined {
  const fields: TimeFields = { year: 0, month: 1, day: 1, hour: 0, minute: 0, second: 0 };
  let remainder = text;
  for (const part of splitLayout(layout)) {
    const pattern = typeof part === "string" ? RegExp.escape(part) : part.pattern;
    const match = new RegExp(`^(?:${pattern})`, "i").exec(remainder)?.[0];
    if (match === undefined) return undefined;
    if (typeof part !== "string") Object.assign(fields, part.parse(match));
    remainder = remainder.slice(match.length);
  }
  if (remainder) return undefined;
  const { nanosecond = 0, dayOfYear = 1, isAfternoon, offset, ...dateTime } = fields;
  if (isAfternoon !== undefined) dateTime.hour = (dateTime.hour % 12) + (isAfternoon ? 12 : 0);
  return Temporal.PlainDateTime.from(dateTime, { overflow: "reject" })
    .add({ days: dayOfYear - 1, nanoseconds: nanosecond })
    .toZonedDateTime(offset ?? timeZone);
}

export function formatDuration(nanoseconds: bigint): string {
  if (nanoseconds < 0n) return `-${formatDuration(-nanoseconds)}`;
  const remainder = Number(nanoseconds % 60_000_000_000n);
  const minutes = nanoseconds / 60_000_000_000n;
  if (minutes > 0n) return `${minutes >= 60n ? `${minutes / 60n}h` : ""}${minutes % 60n}m${remainder / 1e9}s`;
  if (remainder === 0 || remainder >= 1e9) return `${remainder / 1e9}s`;
  return remainder >= 1e6 ? `${remainder / 1e6}ms` : remainder >= 1e3 ? `${remainder / 1e3}µs` : `${remainder}ns`;
}
