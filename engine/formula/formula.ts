import { parseDecimal } from "../util/decimal.ts";
import { Compiler, type EvaluationState } from "./compile.ts";
import { limits } from "./limits.ts";
import { FormulaSourceError } from "./source-error.ts";
import { Parser } from "./syntax.ts";
import { getType, typeNames, type Value, type ValueType } from "./values.ts";

export class FormulaError extends Error {
  override name = "FormulaError";
}

export interface Formula {
  /** The triggers that the formula uses, in the order it first names them. */
  names: string[];
  /** Whether it calls `now()`, so that its result can change while no trigger does. */
  usesClock: boolean;
  /**
   * The result at the time `now`, truncated to 0.001, or null for nil. A null value is a trigger that has failed.
   * Throws FormulaError.
   */
  evaluate(values: Record<string, number | null>, now: number): number | null;
}

/** Compiles a `scalingModifiers.formula` over the named triggers. Throws FormulaError. */
export function compileFormula(source: string, names: readonly string[]): Formula {
  if (source.length > limits.characters) {
    throw new FormulaError(`the formula has ${source.length} characters; the limit is ${limits.characters}`);
  }
  const compiler = new Compiler(source, names);
  const { type, evaluate } = withSourceLocation(source, () => compiler.compile(new Parser(source).parseProgram()));
  if (!["number", "text", "any"].includes(type)) throw createNotANumberError(type);
  const evaluateTriggers = (triggers: EvaluationState["triggers"], now: number): Value =>
    withSourceLocation(source, () => evaluate({ triggers, now, variables: new Map(), budget: { left: limits.steps } }));
  return {
    names: [...compiler.used],
    usesClock: compiler.usesClock,
    evaluate: (values, now) => toMetricValue(evaluateTriggers(values, now)),
  };
}

function toMetricValue(value: Value): number | null {
  if (value === null) return null;
  // KEDA converts the result with float(), which parses text.
  const result = typeof value === "string" ? parseDecimal(value) : value.valueOf();
  if (typeof result !== "number") throw createNotANumberError(getType(value));
  const thousandths = Math.trunc(result * 1000);
  if (!Number.isFinite(thousandths)) {
    throw new FormulaError(`the formula gives ${result}, which cannot be a metric; is there a division by zero?`);
  }
  // Adding zero turns -0 into 0.
  return thousandths / 1000 + 0;
}

function createNotANumberError(type: ValueType): FormulaError {
  const hint = type === "boolean" ? "; write CONDITION ? 1 : 0" : "";
  return new FormulaError(`the formula gives ${typeNames[type]}, not a number${hint}`);
}

function withSourceLocation<Result>(source: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof FormulaSourceError)) throw error;
    const lines = source.slice(0, error.offset).split("\n");
    const line = source.trimEnd().includes("\n") ? `line ${lines.length}, ` : "";
    throw new FormulaError(`${line}column ${(lines.at(-1)?.length ?? 0) + 1}: ${error.message}`);
  }
}
