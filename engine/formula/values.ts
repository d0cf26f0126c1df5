import { limits } from "./limits.ts";
import { FormulaSourceError } from "./source-error.ts";
import { NamedNumber, type TimeValue } from "./time-values.ts";

export type Value = number | boolean | string | null | Value[] | Map<Value, Value> | TimeValue;

/** What is known of a value before the formula runs. */
export type ValueType = "number" | "boolean" | "text" | "nil" | "list" | "map" | "time" | "duration" | "zone" | "any";

export const typeNames: Readonly<Record<ValueType, string>> = {
  number: "a number",
  boolean: "true or false",
  text: "text",
  nil: "nil",
  list: "a list",
  map: "a map",
  time: "a time",
  duration: "a duration",
  zone: "a time zone",
  any: "any value",
};

export function getType(value: Value): ValueType {
  if (value === null) return "nil";
  if (Array.isArray(value)) return "list";
  if (value instanceof Map) return "map";
  if (typeof value === "object") return value.type;
  if (typeof value === "string") return "text";
  return typeof value === "number" ? "number" : "boolean";
}

/** One operator or call during one evaluation: checks operands, counts steps and locates errors. */
export class EvaluationContext {
  constructor(
    private readonly subject: string,
    private readonly offset: number,
    private readonly budget: { left: number },
    /** The time of the decision, in epoch milliseconds. */
    readonly now = 0,
    /** For each operand, whether it is an integer in Go. A trigger's value is always a float. */
    readonly integerOperands: readonly boolean[] = [],
  ) {}

  fail(problem: string): never {
    throw new FormulaSourceError(`${this.subject} ${problem}`, this.offset);
  }

  consumeBudget(steps: number): void {
    this.budget.left -= steps;
    if (this.budget.left < 0)
      throw new FormulaSourceError(`the formula takes more than ${limits.steps} steps`, this.offset);
  }

  throwTypeMismatch(expected: ValueType, actual: ValueType): never {
    const hint = actual === "nil" ? '; give it a default with "??"' : "";
    return this.fail(`needs ${typeNames[expected]}, but got ${typeNames[actual]}${hint}`);
  }

  toNumber(value: Value = null): number {
    if (value instanceof NamedNumber) return value.valueOf();
    return typeof value === "number" ? value : this.throwTypeMismatch("number", getType(value));
  }

  toInteger(value: Value = null): number {
    const number = this.toNumber(value);
    return Number.isSafeInteger(number) ? number : this.fail(`needs a whole number, but got ${number}`);
  }

  toBoolean(value: Value = null): boolean {
    return typeof value === "boolean" ? value : this.throwTypeMismatch("boolean", getType(value));
  }

  toText(value: Value = null): string {
    if (typeof value !== "string") return this.throwTypeMismatch("text", getType(value));
    this.consumeBudget(value.length);
    return value;
  }

  toInstance<T>(value: Value | undefined, ValueClass: new (...operands: never[]) => T, type: ValueType): T {
    return value instanceof ValueClass ? value : this.throwTypeMismatch(type, getType(value ?? null));
  }

  /** As Go's `%v` does. */
  formatValue(value: Value, depth = 0): string {
    const formatItem = (item: Value): string => this.formatValue(item, depth + 1);
    if (Array.isArray(value)) return `[${this.#checkDepth(value, depth).map(formatItem).join(" ")}]`;
    if (value instanceof Map) {
      const entries = this.#checkDepth([...value], depth).map((entry) => entry.map(formatItem).join(":"));
      return `map[${entries.sort().join(" ")}]`;
    }
    if (typeof value === "object" && value) this.consumeBudget(200);
    const isFloat = typeof value === "number" && depth === 0 && !this.integerOperands[0];
    const hasExponent = isFloat && value !== 0 && (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e6);
    return this.toText(hasExponent ? value.toExponential().replace(/(e[+-])(\d)$/, "$10$2") : String(value ?? "<nil>"));
  }

  /** Negative, zero or positive, and NaN if a number is NaN. */
  compareValues(a: Value, b: Value): number {
    const type = getType(a);
    const isOrdered = type === getType(b) && (type === "text" || type === "time" || type === "duration");
    const toKey = (value: Value) => (type === "text" ? this.toText(value) : (value?.valueOf() as bigint));
    const [left, right] = isOrdered ? [toKey(a), toKey(b)] : [this.toNumber(a), this.toNumber(b)];
    return left < right ? -1 : left > right ? 1 : left === right ? 0 : Number.NaN;
  }

  toList(value: Value = null): Value[] {
    if (!Array.isArray(value)) return this.throwTypeMismatch("list", getType(value));
    this.consumeBudget(value.length);
    return value;
  }

  flatten(value: Value, depth = 0): Value[] {
    if (!Array.isArray(value)) return [value];
    return this.#checkDepth(value, depth).flatMap((item) => this.flatten(item, depth + 1));
  }

  isEqual(a: Value = null, b: Value = null, depth = 0): boolean {
    if (a instanceof Map && b instanceof Map) {
      const hasEntry = ([key, item]: [Value, Value]): boolean =>
        b.has(key) && this.isEqual(item, b.get(key), depth + 1);
      return a.size === b.size && this.#checkDepth([...a], depth).every(hasEntry);
    }
    if (!Array.isArray(a) || !Array.isArray(b)) return getType(a) === getType(b) && a?.valueOf() === b?.valueOf();
    return a.length === b.length && this.#checkDepth(a, depth).every((item, i) => this.isEqual(item, b[i], depth + 1));
  }

  #checkDepth<T>(list: T[], depth: number): T[] {
    this.consumeBudget(list.length);
    return depth > limits.nesting ? this.fail(`got lists nested more than ${limits.nesting} deep`) : list;
  }
}

/** Evaluates an operand. A predicate receives the values of `#`, `#index` and `#acc`. */
export type Operand = (item?: Value, index?: number, accumulator?: Value) => Value;

/** An operator or a function. Operands arrive unevaluated, so that `&&`, `??` and predicates decide what runs. */
export interface Builtin {
  parameterTypes: readonly (ValueType | "predicate")[];
  /** How many operands must be there. Default: all. */
  required?: number;
  /** The last of `parameterTypes` may repeat. */
  isVariadic?: true;
  /** "either": one of its operands. */
  returnType: ValueType | "either";
  /** Whether a numeric result is an integer in Go: always, or if all operands are. */
  isInteger?: true | "operands";
  /** The result's type if operands of these types have a meaning besides that of `parameterTypes`. */
  findOverloadType?(types: ValueType[]): ValueType | undefined;
  run(context: EvaluationContext, operands: Operands): Value;
}

/** The count is checked at compile time, so a builtin reads only those that it requires or has tested for. */
export type Operands = readonly [Operand, Operand, Operand, ...Operand[]];

export function defineBuiltin(types: Builtin["parameterTypes"], returnType: ValueType, run: Builtin["run"]): Builtin {
  return { parameterTypes: types, returnType, run };
}

export function evaluateOperands(operands: Operands): Value[] {
  return operands.map((operand) => operand());
}
