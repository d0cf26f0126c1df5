import { parseDecimal } from "../util/decimal.ts";
import { collectionFunctions } from "./collection-functions.ts";
import { textFunctions } from "./text-functions.ts";
import { timeFunctions } from "./time-functions.ts";
import { Duration } from "./time-values.ts";
import {
  type Builtin,
  defineBuiltin,
  type EvaluationContext,
  evaluateOperands,
  type Value,
  type ValueType,
} from "./values.ts";

function defineUnaryFunction(apply: (value: number) => number): Builtin {
  return defineBuiltin(["number"], "number", (context, [value]) => apply(context.toNumber(value())));
}

/** Takes numbers, lists of numbers, or both. */
function defineVariadicFunction(apply: (values: number[]) => number | null): Builtin {
  const applyToOperands: Builtin["run"] = (context, all) =>
    apply(context.flatten(evaluateOperands(all)).map((item) => context.toNumber(item)));
  return { parameterTypes: ["any"], isVariadic: true, returnType: "number", run: applyToOperands };
}

function defineListFunction(
  returnType: ValueType,
  apply: (list: Value[], context: EvaluationContext) => Value,
): Builtin {
  return { parameterTypes: ["list"], returnType, run: (context, [list]) => apply(context.toList(list()), context) };
}

type Predicate = (item: Value, index: number) => boolean;

function definePredicateFunction(
  type: ValueType,
  apply: (list: Value[], test: Predicate) => Value | undefined,
): Builtin {
  return defineBuiltin(
    ["list", "predicate"],
    type,
    (context, [list, predicate = (item) => item ?? null]) =>
      apply(context.toList(list()), (item, index) => context.toBoolean(predicate(item, index))) ?? null,
  );
}

function defineExtremum(isBetter: (candidate: number, best: number) => boolean): Builtin {
  const findExtremum = (values: number[]): number | null =>
    values.length ? values.reduce((best, value) => (isBetter(value, best) ? value : best)) : null;
  return { ...defineVariadicFunction(findExtremum), isInteger: "operands" };
}

function computeSum(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0);
}

function sortAscending(values: number[]): number[] {
  return values.toSorted((a, b) => a - b);
}

function computeMean(values: number[]): number {
  return values.length ? computeSum(values) / values.length : 0;
}

function computeMedian(values: number[]): number {
  return computeMean(
    sortAscending(values).slice(Math.floor((values.length - 1) / 2), Math.floor(values.length / 2) + 1),
  );
}

function toIndexOrNull(index: number): number | null {
  return index < 0 ? null : index;
}

function convertToFloat(context: EvaluationContext, value: Value): number {
  if (value instanceof Duration) return Number(value.nanoseconds);
  if (typeof value !== "string") return context.toNumber(value);
  return parseDecimal(context.toText(value)) ?? context.fail("got text that is not a number");
}

function defineConversion(convert: (context: EvaluationContext, value: Value) => number): Builtin {
  return {
    ...defineBuiltin(["number"], "number", (context, [value]) => convert(context, value())),
    findOverloadType: ([type]) => (type === "text" || type === "duration" ? "number" : undefined),
  };
}

/** On 64-bit integers. */
function defineBitwiseFunction(apply: (a: bigint, b: bigint) => bigint): Builtin {
  const run: Builtin["run"] = (context, operands) => {
    const [a = 0n, b = 0n] = operands.map((operand) => BigInt(context.toInteger(operand())));
    return Number(BigInt.asIntN(64, apply(a, b)));
  };
  return { parameterTypes: ["number", "number"], returnType: "number", isInteger: true, run };
}

function toShiftCount(count: bigint): bigint {
  if (count < 0n) throw new RangeError("a shift count is negative");
  return count > 64n ? 64n : count;
}

export const functions: Readonly<Record<string, Builtin>> = {
  abs: { ...defineUnaryFunction(Math.abs), isInteger: "operands" },
  ceil: defineUnaryFunction(Math.ceil),
  floor: defineUnaryFunction(Math.floor),
  // Halves go away from zero, where Math.round takes them up.
  round: defineUnaryFunction((value) => Math.sign(value) * Math.round(Math.abs(value))),
  float: defineConversion(convertToFloat),
  int: {
    ...defineConversion((context, operand) => {
      const value = convertToFloat(context, operand);
      if (typeof operand === "string" && !/^[+-]?\d+$/.test(operand))
        context.fail("got text that is not a whole number");
      return Number.isFinite(value) ? Math.trunc(value) : context.fail(`got ${value}; is there a division by zero?`);
    }),
    isInteger: true,
  },
  max: defineExtremum((candidate, best) => candidate > best),
  min: defineExtremum((candidate, best) => candidate < best),
  mean: defineVariadicFunction(computeMean),
  median: defineVariadicFunction(computeMedian),
  sum: {
    parameterTypes: ["list", "predicate"],
    required: 1,
    returnType: "number",
    run: (context, [list, term = (item) => item ?? null]) =>
      computeSum(context.toList(list()).map((item, index) => context.toNumber(term(item, index)))),
  },
  count: {
    ...definePredicateFunction("number", (list, predicate) => list.filter(predicate).length),
    required: 1,
    isInteger: true,
  },
  all: definePredicateFunction("boolean", (list, predicate) => list.every(predicate)),
  any: definePredicateFunction("boolean", (list, predicate) => list.some(predicate)),
  none: definePredicateFunction("boolean", (list, predicate) => !list.some(predicate)),
  one: definePredicateFunction("boolean", (list, predicate) => list.filter(predicate).length === 1),
  filter: definePredicateFunction("list", (list, predicate) => list.filter(predicate)),
  find: definePredicateFunction("any", (list, predicate) => list.find(predicate)),
  findLast: definePredicateFunction("any", (list, predicate) => list.findLast(predicate)),
  findIndex: definePredicateFunction("number", (list, predicate) => toIndexOrNull(list.findIndex(predicate))),
  findLastIndex: definePredicateFunction("number", (list, predicate) => toIndexOrNull(list.findLastIndex(predicate))),
  map: defineBuiltin(["list", "predicate"], "list", (context, [list, transform]) =>
    context.toList(list()).map((item, index) => transform(item, index)),
  ),
  reduce: {
    parameterTypes: ["list", "predicate", "any"],
    required: 2,
    returnType: "any",
    run(context, [list, combine, initial]) {
      const items = context.toList(list());
      const reduceItem = (accumulator: Value, item: Value, index: number): Value => combine(item, index, accumulator);
      if (initial) return items.reduce(reduceItem, initial());
      return items.length ? items.reduce(reduceItem) : context.fail("got an empty list and no value to start from");
    },
  },
  first: defineListFunction("any", (list) => list[0] ?? null),
  last: defineListFunction("any", (list) => list.at(-1) ?? null),
  reverse: defineListFunction("list", (list) => list.toReversed()),
  flatten: defineListFunction("list", (list, context) => context.flatten(list)),
  uniq: defineListFunction("list", (list, context) =>
    list.filter((item, index) => context.toList(list).findIndex((other) => context.isEqual(item, other)) === index),
  ),
  take: defineBuiltin(["list", "number"], "list", (context, [list, count]) =>
    context.toList(list()).slice(0, Math.max(0, context.toInteger(count()))),
  ),
  concat: {
    parameterTypes: ["list"],
    isVariadic: true,
    returnType: "list",
    run: (context, lists) => lists.flatMap((list) => context.toList(list())),
  },
  bitand: defineBitwiseFunction((a, b) => a & b),
  bitor: defineBitwiseFunction((a, b) => a | b),
  bitxor: defineBitwiseFunction((a, b) => a ^ b),
  bitnand: defineBitwiseFunction((a, b) => a & ~b),
  bitnot: { ...defineBitwiseFunction((a) => ~a), parameterTypes: ["number"] },
  bitshl: defineBitwiseFunction((a, b) => a << toShiftCount(b)),
  bitshr: defineBitwiseFunction((a, b) => a >> toShiftCount(b)),
  bitushr: defineBitwiseFunction((a, b) => BigInt.asUintN(64, a) >> toShiftCount(b)),
  ...collectionFunctions,
  ...textFunctions,
  ...timeFunctions,
};
