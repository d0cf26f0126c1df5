// The comparison in a GJSON query, such as `=="mail"` in `#(name=="mail")`.
import { parseBoolean } from "../../api/annotations.ts";
import { parseOptionalJson } from "./gjson-modifiers.ts";
import { compileWildcard } from "./gjson-syntax.ts";

type Predicate = (actual: unknown) => boolean;

function toBoolean(value: unknown): boolean | undefined {
  if (typeof value === "string") return parseBoolean(value.toLowerCase());
  return typeof value === "object" && value !== null ? undefined : Boolean(value);
}

/** The operands after `~`, which convert the compared value to a boolean. */
const CONVERSIONS = new Map<string, Predicate>([
  ["~*", (actual) => actual !== undefined],
  ["~null", (actual) => actual === undefined || actual === null],
  ["~true", (actual) => toBoolean(actual) === true],
  ["~false", (actual) => toBoolean(actual) === false],
]);

function compareValues(actual: unknown, operator: string, expected: string): boolean {
  if (actual === undefined || typeof actual === "object") return false;
  const [left, right] = typeof actual === "number" ? [actual, Number(expected) || 0] : [String(actual), expected];
  if (operator === "!=") return left !== right;
  if (left === right) return operator.includes("=");
  if (typeof actual === "boolean" && expected !== String(!actual)) return operator === (actual ? ">=" : "<=");
  return operator.includes("<") ? left < right : operator.includes(">") && left > right;
}

/** An empty `source` tests that the value exists. */
export function compileComparison(source: string): Predicate {
  const [, operator, raw = ""] = /^(==|!=|<=|>=|!%|[=<>%])?\s*(.*)$/s.exec(source.trim()) ?? [];
  if (!operator) return (actual) => actual !== undefined;
  const expected = /^".*"$/s.test(raw) ? String(parseOptionalJson(raw) ?? raw.slice(1, -1)) : raw;
  if (expected.startsWith("~")) {
    const convert = CONVERSIONS.get(expected);
    return (actual) => convert !== undefined && compareValues(convert(actual), operator, "true");
  }
  if (!operator.endsWith("%")) return (actual) => compareValues(actual, operator, expected);
  const pattern = compileWildcard(expected);
  return (actual) => typeof actual === "string" && pattern.test(actual) === (operator === "%");
}
