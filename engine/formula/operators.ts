import { matchesPattern } from "./pattern.ts";
import { createTime } from "./time-functions.ts";
import { Duration, type Time } from "./time-values.ts";
import {
  type Builtin,
  defineBuiltin,
  type EvaluationContext,
  evaluateOperands,
  getType,
  type Value,
  type ValueType,
} from "./values.ts";

/** A meaning of an operator for operands that are not both numbers. */
type Overload = [
  left: ValueType,
  right: ValueType,
  result: ValueType,
  apply: (a: never, b: never, context: EvaluationContext) => Value,
];

function defineArithmetic(apply: (a: number, b: number) => number, overloads: Overload[] = []): Builtin {
  const findOverloads = (a: ValueType, b: ValueType): Overload[] =>
    overloads.filter(([left, right]) => [left, "any"].includes(a) && [right, "any"].includes(b));
  return {
    parameterTypes: ["number", "number"],
    returnType: "number",
    findOverloadType([a = "any", b = "any"]) {
      const [match, other] = findOverloads(a, b);
      return match && (other || a === "any" || b === "any" ? "any" : match[2]);
    },
    run(context, operands) {
      const [a, b] = [operands[0](), operands[1]()];
      const [overload] = typeof a === "number" && typeof b === "number" ? [] : findOverloads(getType(a), getType(b));
      return overload ? overload[3](a as never, b as never, context) : apply(context.toNumber(a), context.toNumber(b));
    },
  };
}

function addDuration({ zoned }: Time, nanoseconds: bigint, context: EvaluationContext): Time {
  context.consumeBudget(100);
  return createTime(zoned.epochNanoseconds + nanoseconds, zoned.timeZoneId);
}

/** As in Go, only an integer factor gives a duration. Any other gives a number of nanoseconds. */
function scaleDuration({ nanoseconds }: Duration, factor: number, context: EvaluationContext): Value {
  const isInteger = context.integerOperands.includes(true);
  return isInteger ? new Duration(nanoseconds * BigInt(context.toInteger(factor))) : Number(nanoseconds) * factor;
}

const ORDERED_TYPES: readonly ValueType[] = ["text", "time", "duration"];

function defineComparison(test: (order: number) => boolean): Builtin {
  return {
    ...defineBuiltin(["number", "number"], "boolean", (context, [a, b]) => test(context.compareValues(a(), b()))),
    findOverloadType: (types) =>
      ORDERED_TYPES.some((ordered) => types.every((type) => type === ordered || type === "any"))
        ? "boolean"
        : undefined,
  };
}

function defineTextOperator(apply: (a: string, b: string, context: EvaluationContext) => boolean): Builtin {
  return defineBuiltin(["text", "text"], "boolean", (context, [a, b]) =>
    apply(context.toText(a()), context.toText(b()), context),
  );
}

function defineLogicalOperator(shortCircuitValue: boolean): Builtin {
  return defineBuiltin(["boolean", "boolean"], "boolean", (context, [a, b]) =>
    context.toBoolean(a()) === shortCircuitValue ? shortCircuitValue : context.toBoolean(b()),
  );
}

/** The bytes of text, or the items of a list. */
function toSequence(context: EvaluationContext, value: Value): Value[] {
  return typeof value === "string" ? [...Buffer.from(context.toText(value))] : context.toList(value);
}

/** Undefined for an index outside a list, and nil for a key that a map lacks. */
export function getElement(context: EvaluationContext, collection: Value, key: Value): Value | undefined {
  if (collection instanceof Map) return collection.get(key) ?? null;
  return toSequence(context, collection).at(context.toInteger(key));
}

export const prefixOperators: Readonly<Record<string, Builtin>> = {
  "-": { ...defineBuiltin(["number"], "number", (context, [a]) => -context.toNumber(a())), isInteger: "operands" },
  "+": { ...defineBuiltin(["number"], "number", (context, [a]) => context.toNumber(a())), isInteger: "operands" },
};

export const operators: Readonly<Record<string, Builtin>> = {
  "+": {
    ...defineArithmetic(
      (a, b) => a + b,
      [
        ["text", "text", "text", (a: string, b: string, context) => context.toText(a + b)],
        ["time", "duration", "time", (a: Time, b: Duration, context) => addDuration(a, b.nanoseconds, context)],
        ["duration", "time", "time", (a: Duration, b: Time, context) => addDuration(b, a.nanoseconds, context)],
        ["duration", "duration", "duration", (a: Duration, b: Duration) => new Duration(a.nanoseconds + b.nanoseconds)],
      ],
    ),
    isInteger: "operands",
  },
  "-": {
    ...defineArithmetic(
      (a, b) => a - b,
      [
        ["time", "time", "duration", (a: Time, b: Time) => new Duration(a.valueOf() - b.valueOf())],
        ["time", "duration", "time", (a: Time, b: Duration, context) => addDuration(a, -b.nanoseconds, context)],
        ["duration", "duration", "duration", (a: Duration, b: Duration) => new Duration(a.nanoseconds - b.nanoseconds)],
      ],
    ),
    isInteger: "operands",
  },
  "*": {
    ...defineArithmetic(
      (a, b) => a * b,
      [
        ["duration", "number", "any", scaleDuration],
        ["number", "duration", "any", (a: number, b: Duration, context) => scaleDuration(b, a, context)],
        ["duration", "duration", "duration", (a: Duration, b: Duration) => new Duration(a.nanoseconds * b.nanoseconds)],
      ],
    ),
    isInteger: "operands",
  },
  "/": defineArithmetic((a, b) => a / b),
  "%": {
    ...defineBuiltin(
      ["number", "number"],
      "number",
      (context, [a, b]) => context.toNumber(a()) % (context.toNumber(b()) || context.fail("divides by zero")),
    ),
    isInteger: "operands",
  },
  "**": defineArithmetic((a, b) => a ** b),
  "<": defineComparison((order) => order < 0),
  ">": defineComparison((order) => order > 0),
  "<=": defineComparison((order) => order <= 0),
  ">=": defineComparison((order) => order >= 0),
  "==": { parameterTypes: ["any", "any"], returnType: "boolean", run: (context, [a, b]) => context.isEqual(a(), b()) },
  "!=": { parameterTypes: ["any", "any"], returnType: "boolean", run: (context, [a, b]) => !context.isEqual(a(), b()) },
  "&&": defineLogicalOperator(false),
  "||": defineLogicalOperator(true),
  "!": { parameterTypes: ["boolean"], returnType: "boolean", run: (context, [a]) => !context.toBoolean(a()) },
  "??": { parameterTypes: ["any", "any"], returnType: "either", run: (_, [a, b]) => a() ?? b() },
  contains: defineTextOperator((a, b) => a.includes(b)),
  startsWith: defineTextOperator((a, b) => a.startsWith(b)),
  endsWith: defineTextOperator((a, b) => a.endsWith(b)),
  matches: defineTextOperator((a, b, context) => matchesPattern(context, a, b)),
  in: {
    ...defineBuiltin(["any", "list"], "boolean", (context, [item, operand]) => {
      const [expected, collection] = [item(), operand()];
      if (collection instanceof Map) return collection.has(expected);
      return context.toList(collection ?? []).some((candidate) => context.isEqual(expected, candidate));
    }),
    findOverloadType: ([, type]) => (type === "map" || type === "nil" ? "boolean" : undefined),
  },
  "..": defineBuiltin(["number", "number"], "list", (context, [from, to]) => {
    const first = context.toInteger(from());
    const length = Math.max(0, context.toInteger(to()) - first + 1);
    context.consumeBudget(length);
    return Array.from({ length }, (_, index) => first + index);
  }),
  "[list]": {
    parameterTypes: ["any"],
    required: 0,
    isVariadic: true,
    returnType: "list",
    run: (_, items) => evaluateOperands(items),
  },
  /** Keys and values alternate. */
  "{map}": {
    parameterTypes: ["any"],
    required: 0,
    isVariadic: true,
    returnType: "map",
    run(context, operands) {
      const items = evaluateOperands(operands);
      const entries = items.flatMap((key, index) =>
        index % 2 ? [] : [[context.toText(key), items[index + 1] ?? null] as const],
      );
      // As in Expr, the first of two equal keys applies.
      return new Map([...entries, ...entries.toReversed()]);
    },
  },
  "[index]": {
    ...defineBuiltin(["list", "number"], "any", (context, [collection, key]) => {
      const item = getElement(context, collection(), key());
      return item === undefined ? context.fail("is outside the list") : item;
    }),
    findOverloadType: ([type = "any"]) => (["map", "text", "any"].includes(type) ? "any" : undefined),
  },
  "[from:to]": {
    ...defineBuiltin(["list", "number", "number"], "list", (context, [operand, from, to]) => {
      const value = operand();
      const items = toSequence(context, value).slice(context.toInteger(from()), context.toInteger(to()));
      return typeof value === "string" ? Buffer.from(items as number[]).toString() : items;
    }),
    findOverloadType: ([type]) => (type === "text" || type === "any" ? type : undefined),
  },
};
