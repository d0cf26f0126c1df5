// The functions that create times, durations and time zones, and the methods of those values.
import { parseGoDuration } from "../util/duration.ts";
import { formatTime, getNanosecond, parseTime } from "./time-format.ts";
import { Duration, NamedNumber, Time, TimeZone } from "./time-values.ts";
import { type Builtin, defineBuiltin, type EvaluationContext, type Value, type ValueType } from "./values.ts";

type Zoned = Temporal.ZonedDateTime;

/** A calendar operation takes about as long as this many arithmetic ones. */
const CALENDAR_STEPS = 100;
/** From the start of year 1, relative to which Go truncates and rounds, to the Unix epoch. */
const EPOCH_NANOSECONDS = 62_135_596_800_000_000_000n;
const RFC_3339 = "2006-01-02T15:04:05Z07:00";
const DEFAULT_LAYOUTS = [
  ...["2006-01-02", "15:04:05", "2006-01-02 15:04:05", RFC_3339],
  ...["02 Jan 06 15:04 MST", "Monday, 02-Jan-06 15:04:05 MST", "Mon, 02 Jan 2006 15:04:05 MST"],
];

export function createTime(epochNanoseconds: bigint, timeZone: string): Time {
  return new Time(new Temporal.ZonedDateTime(epochNanoseconds, timeZone));
}

function toZone(context: EvaluationContext, name: string): TimeZone {
  context.consumeBudget(CALENDAR_STEPS);
  // KEDA's image keeps its local time in UTC.
  if (name === "" || name === "Local") return new TimeZone("UTC");
  try {
    return new TimeZone(createTime(0n, name).zoned.timeZoneId);
  } catch {
    return context.fail("needs an IANA time zone such as Europe/Berlin");
  }
}

function parseDate(context: EvaluationContext, operands: Value[]): Time {
  const zoneOperand = operands[0] instanceof TimeZone ? operands.shift() : undefined;
  const [text = "", layout, zoneName] = operands.map((operand) => context.toText(operand));
  const zone = zoneName === undefined ? zoneOperand : toZone(context, zoneName);
  for (const candidate of layout === undefined ? DEFAULT_LAYOUTS : [layout]) {
    context.consumeBudget(CALENDAR_STEPS + 10 * candidate.length);
    const zoned = parseTime(text, candidate, String(zone ?? "UTC"));
    if (zoned) return new Time(zoned);
  }
  return context.fail(
    `got a date that does not match ${layout === undefined ? "a layout such as 2006-01-02" : "its layout"}`,
  );
}

export const timeFunctions: Readonly<Record<string, Builtin>> = {
  now: {
    parameterTypes: ["zone"],
    required: 0,
    returnType: "time",
    run(context, [zone]) {
      context.consumeBudget(CALENDAR_STEPS);
      const timeZone = zone ? context.toInstance(zone(), TimeZone, "zone").id : "UTC";
      return createTime(BigInt(Math.floor(context.now)) * 1_000_000n, timeZone);
    },
  },
  timezone: defineBuiltin(["text"], "zone", (context, [name]) => toZone(context, context.toText(name()))),
  duration: defineBuiltin(["text"], "duration", (context, [operand]) => {
    const [, sign, text = ""] = /^([+-]?)(.*)$/s.exec(context.toText(operand())) ?? [];
    const ms = parseGoDuration(text);
    if (ms === undefined) return context.fail("needs a duration such as 1h30m");
    return new Duration(BigInt(Math.round(sign === "-" ? -ms * 1e6 : ms * 1e6)));
  }),
  date: {
    parameterTypes: ["any", "text", "text", "text"],
    required: 1,
    returnType: "time",
    run: (context, operands) =>
      parseDate(
        context,
        operands.map((operand) => operand()),
      ),
  },
};

function defineTimeMethod(
  returnType: ValueType,
  apply: (time: Zoned, operands: Value[], context: EvaluationContext) => Value,
  parameterTypes: ValueType[] = [],
): Builtin {
  return defineBuiltin(["time", ...parameterTypes], returnType, (context, [receiver, ...operands]) => {
    context.consumeBudget(CALENDAR_STEPS);
    const { zoned } = context.toInstance(receiver(), Time, "time");
    return apply(
      zoned,
      operands.map((operand) => operand()),
      context,
    );
  });
}

function defineTimeField(getField: (time: Zoned) => number | bigint): Builtin {
  return { ...defineTimeMethod("number", (time) => Number(getField(time))), isInteger: true };
}

/** `apply` gets the nanoseconds from the operand to the receiver. */
function defineTimeComparison(returnType: ValueType, apply: (difference: bigint) => Value): Builtin {
  return defineTimeMethod(
    returnType,
    (time, [other], context) => apply(time.epochNanoseconds - context.toInstance(other, Time, "time").valueOf()),
    ["time"],
  );
}

function toNanoseconds(context: EvaluationContext, value: Value | undefined): bigint {
  return typeof value === "number"
    ? BigInt(context.toInteger(value))
    : context.toInstance(value, Duration, "duration").nanoseconds;
}

function defineDurationMethod(returnType: ValueType, apply: (nanoseconds: bigint) => Value): Builtin {
  return defineBuiltin(["duration"], returnType, (context, [receiver]) => apply(toNanoseconds(context, receiver())));
}

function defineDurationCount(unit: bigint): Builtin {
  return { ...defineDurationMethod("number", (nanoseconds) => Number(nanoseconds / unit)), isInteger: true };
}

/** `Truncate` and `Round`, of a time or a duration. */
function defineRounding(isNearest: boolean): Builtin {
  return defineBuiltin(["any", "any"], "any", (context, [receiver, operand]) => {
    context.consumeBudget(CALENDAR_STEPS);
    const [value, unit] = [receiver(), toNanoseconds(context, operand())];
    const roundAmount = (amount: bigint): bigint =>
      unit <= 0n ? amount : ((amount + (isNearest ? (amount < 0n ? -unit : unit) / 2n : 0n)) / unit) * unit;
    if (!(value instanceof Time)) return new Duration(roundAmount(toNanoseconds(context, value)));
    return createTime(roundAmount(value.valueOf() + EPOCH_NANOSECONDS) - EPOCH_NANOSECONDS, value.zoned.timeZoneId);
  });
}

function addDate(time: Zoned, operands: Value[], context: EvaluationContext): Time {
  const [years = 0, months = 0, days = 0] = operands.map((operand) => context.toInteger(operand));
  // A day past the end of the month carries over into the next.
  const firstOfMonth = time
    .toPlainDateTime()
    .with({ day: 1 })
    .add({ months: years * 12 + months });
  return new Time(firstOfMonth.add({ days: time.day - 1 + days }).toZonedDateTime(time.timeZoneId));
}

function isDaylightSavingTime(time: Zoned): boolean {
  return [1, 7].some((month) => time.with({ month }).offsetNanoseconds < time.offsetNanoseconds);
}

/** The receiver is the first operand. */
export const methods: Readonly<Record<string, Builtin>> = {
  Year: defineTimeField(({ year }) => year),
  Month: defineTimeMethod("number", (time) => new NamedNumber(time.month, formatTime(time, "January"))),
  Day: defineTimeField(({ day }) => day),
  Weekday: defineTimeMethod("number", (time) => new NamedNumber(time.dayOfWeek % 7, formatTime(time, "Monday"))),
  YearDay: defineTimeField(({ dayOfYear }) => dayOfYear),
  Hour: defineTimeField(({ hour }) => hour),
  Minute: defineTimeField(({ minute }) => minute),
  Second: defineTimeField(({ second }) => second),
  Nanosecond: defineTimeField(getNanosecond),
  Unix: defineTimeField(({ epochMilliseconds }) => Math.floor(epochMilliseconds / 1000)),
  UnixMilli: defineTimeField(({ epochMilliseconds }) => epochMilliseconds),
  UnixMicro: defineTimeField(({ epochNanoseconds }) => epochNanoseconds / 1000n),
  UnixNano: defineTimeField(({ epochNanoseconds }) => epochNanoseconds),
  IsZero: defineTimeMethod("boolean", ({ epochNanoseconds }) => epochNanoseconds === -EPOCH_NANOSECONDS),
  IsDST: defineTimeMethod("boolean", isDaylightSavingTime),
  Location: defineTimeMethod("zone", ({ timeZoneId }) => new TimeZone(timeZoneId)),
  UTC: defineTimeMethod("time", (time) => new Time(time.withTimeZone("UTC"))),
  Local: defineTimeMethod("time", (time) => new Time(time.withTimeZone("UTC"))),
  In: defineTimeMethod(
    "time",
    (time, [zone], context) => new Time(time.withTimeZone(context.toInstance(zone, TimeZone, "zone").id)),
    ["zone"],
  ),
  Add: defineTimeMethod(
    "time",
    (time, [duration], context) =>
      createTime(time.epochNanoseconds + toNanoseconds(context, duration), time.timeZoneId),
    ["any"],
  ),
  AddDate: defineTimeMethod("time", addDate, ["number", "number", "number"]),
  Sub: defineTimeComparison("duration", (difference) => new Duration(difference)),
  Before: defineTimeComparison("boolean", (difference) => difference < 0n),
  After: defineTimeComparison("boolean", (difference) => difference > 0n),
  Equal: defineTimeComparison("boolean", (difference) => difference === 0n),
  Compare: defineTimeComparison("number", (difference) => Math.sign(Number(difference))),
  Format: defineTimeMethod(
    "text",
    (time, [operand], context) => {
      const layout = context.toText(operand);
      context.consumeBudget(CALENDAR_STEPS * layout.length);
      return formatTime(time, layout);
    },
    ["text"],
  ),
  Truncate: defineRounding(false),
  Round: defineRounding(true),
  Hours: defineDurationMethod("number", (nanoseconds) => Number(nanoseconds) / 36e11),
  Minutes: defineDurationMethod("number", (nanoseconds) => Number(nanoseconds) / 6e10),
  Seconds: defineDurationMethod("number", (nanoseconds) => Number(nanoseconds) / 1e9),
  Milliseconds: defineDurationCount(1_000_000n),
  Microseconds: defineDurationCount(1000n),
  Nanoseconds: defineDurationCount(1n),
  Abs: defineDurationMethod("duration", (nanoseconds) => new Duration(nanoseconds < 0n ? -nanoseconds : nanoseconds)),
  String: defineBuiltin(["any"], "text", (context, [receiver]) => context.formatValue(receiver())),
};
