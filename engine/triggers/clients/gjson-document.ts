// The documents that a GJSON path reads. An object is a plain object, or a Map where the order of its keys matters.
import { TriggerError } from "../../util/errors.ts";

const MAX_DEPTH = 200;
const MAX_STEPS = 3_000_000;
const TOKEN = /[\s,:]*("[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[\w.+-]+|$)/y;
const KEYWORDS = new Map(Object.entries({ true: true, false: false, null: null }));

/** Several top-level values. A path reads the first, or all of them if it starts with `..`. */
export class JsonLines {
  constructor(readonly values: unknown[]) {}
}

/** Bounds one evaluation, since multipaths and `@dig` can multiply the size of a document. */
export class StepBudget {
  #stepCount = 0;

  consume(steps: number, depth = 0): void {
    this.#stepCount += steps;
    if (this.#stepCount <= MAX_STEPS && depth <= MAX_DEPTH) return;
    const message = `the JSON path takes more than ${MAX_STEPS} steps or ${MAX_DEPTH} levels of the response`;
    throw new TriggerError("response-too-large", message, { remediation: "request less data, or simplify the path" });
  }
}

export function isContainer(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

export function isObject(value: unknown): value is object {
  return isContainer(value) && !Array.isArray(value);
}

export function getChild(value: unknown, key: string): unknown {
  if (value instanceof Map) return value.get(key);
  const isOwn = isContainer(value) && Object.prototype.propertyIsEnumerable.call(value, key);
  return isOwn ? (value as Record<string, unknown>)[key] : undefined;
}

export function listEntries(value: object, budget: StepBudget): [string, unknown][] {
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  budget.consume(entries.length);
  return entries;
}

export function formatJson(value: unknown, budget: StepBudget, depth = 0): string {
  budget.consume(typeof value === "string" ? value.length : 1, depth);
  if (!isContainer(value)) return JSON.stringify(value);
  const items = listEntries(value, budget).map(
    ([key, item]) => `${isObject(value) ? `${formatJson(key, budget)}:` : ""}${formatJson(item, budget, depth + 1)}`,
  );
  return isObject(value) ? `{${items.join()}}` : `[${items.join()}]`;
}

function parseScalar(token: string): unknown {
  if (token.startsWith('"')) return token.includes("\\") ? JSON.parse(token) : token.slice(1, -1);
  if (KEYWORDS.has(token)) return KEYWORDS.get(token);
  if (/^[+-]?(nan|inf|infinity)$/i.test(token)) return Number(token.replace(/inf.*/i, "Infinity"));
  if (token === "" || Number.isNaN(Number(token))) throw new SyntaxError("expected a JSON value");
  return Number(token);
}

/**
 * Parses JSON as GJSON reads it: with NaN and Infinity, trailing commas, several top-level values, and keys in document
 * order, of which the first duplicate applies. Throws a SyntaxError for anything else, such as truncated text.
 */
export function parseLenientJson(text: string): unknown {
  let offset = 0;
  function readToken(): string {
    TOKEN.lastIndex = offset;
    const token = TOKEN.exec(text)?.[1];
    if (token === undefined) throw new SyntaxError("expected a JSON token");
    offset = TOKEN.lastIndex;
    return token;
  }
  function readItems(closingToken: string, depth: number): unknown[] {
    if (depth > MAX_DEPTH) throw new SyntaxError(`nested more than ${MAX_DEPTH} levels deep`);
    const items: unknown[] = [];
    for (let token = readToken(); token !== closingToken; token = readToken()) {
      if (token === "[") items.push(readItems("]", depth + 1));
      else items.push(token === "{" ? buildMap(readItems("}", depth + 1)) : parseScalar(token));
    }
    return items;
  }
  const values = readItems("", 0);
  if (values.length === 0) throw new SyntaxError("expected a JSON value");
  return values.length === 1 ? values[0] : new JsonLines(values);
}

function buildMap(keysAndValues: unknown[]): Map<string, unknown> {
  const map = new Map<string, unknown>();
  for (let index = 0; index < keysAndValues.length; index += 2) {
    const [key, value] = [keysAndValues[index], keysAndValues[index + 1]];
    if (typeof key !== "string" || value === undefined) throw new SyntaxError("expected a key and a value");
    map.getOrInsert(key, value);
  }
  return map;
}

/** Whether the result of `path` can depend on the order of keys, which `JSON.parse` changes for integer keys. */
export function dependsOnKeyOrder(path: string): boolean {
  return /[*?@]/.test(path);
}

/** The document for `compileJsonPath(path)`. It uses the faster native parser where that gives the same result. */
export function parseJsonDocument(text: string, path: string): unknown {
  if (dependsOnKeyOrder(path)) return parseLenientJson(text);
  try {
    return JSON.parse(text);
  } catch {
    return parseLenientJson(text);
  }
}
