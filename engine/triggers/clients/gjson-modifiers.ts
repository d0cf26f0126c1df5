// GJSON's built-in modifiers, except `@dig`, whose argument is a path.
import {
  formatJson,
  getChild,
  isContainer,
  isObject,
  JsonLines,
  listEntries,
  parseLenientJson,
  type StepBudget,
} from "./gjson-document.ts";

type Modifier = (value: unknown, budget: StepBudget, options: unknown) => unknown;

/** Undefined for text that is not JSON. */
export function parseOptionalJson(text: string): unknown {
  try {
    const value = parseLenientJson(text);
    return value instanceof JsonLines ? value.values[0] : value;
  } catch {
    return undefined;
  }
}

function listValues(value: unknown, budget: StepBudget): unknown[] {
  return isContainer(value) ? listEntries(value, budget).map(([, item]) => item) : [value];
}

function flattenArray(array: unknown[], budget: StepBudget, isDeep: boolean, depth = 0): unknown[] {
  budget.consume(array.length, depth);
  return array.flatMap((item) => {
    if (!Array.isArray(item)) return [item];
    budget.consume(item.length);
    return isDeep ? flattenArray(item, budget, isDeep, depth + 1) : item;
  });
}

function sortKeys(value: unknown, budget: StepBudget, depth = 0): unknown {
  budget.consume(1, depth);
  if (!isContainer(value)) return value;
  if (Array.isArray(value)) return value.map((item) => sortKeys(item, budget, depth + 1));
  const entries = listEntries(value, budget).sort(([a], [b]) => (a < b ? -1 : 1));
  return new Map(entries.map(([key, item]) => [key, sortKeys(item, budget, depth + 1)]));
}

const joinObjects: Modifier = (value, budget, options) => {
  if (!Array.isArray(value)) return value;
  budget.consume(value.length);
  const entries = value.filter(isObject).flatMap((item) => listEntries(item, budget));
  if (!getChild(options, "preserve")) return new Map(entries);
  const joined = new Map<string, unknown>();
  for (const [key, item] of entries) joined.getOrInsert(key, item);
  return joined;
};

const groupArrays: Modifier = (value, budget) => {
  if (!isObject(value)) return undefined;
  const groups: Map<string, unknown>[] = [];
  for (const [key, array] of listEntries(value, budget)) {
    for (const [index, item] of (Array.isArray(array) ? listValues(array, budget) : []).entries()) {
      groups[index] = (groups[index] ?? new Map()).set(key, item);
    }
  }
  return groups;
};

const modifiers: Record<string, Modifier> = {
  this: (value) => value,
  ugly: (value) => value,
  valid: (value) => value,
  pretty: (value, budget, options) => (getChild(options, "sortKeys") ? sortKeys(value, budget) : value),
  values: listValues,
  keys: (value, budget) =>
    isObject(value) ? listEntries(value, budget).map(([key]) => key) : listValues(value, budget).map(() => null),
  reverse(value, budget) {
    if (Array.isArray(value)) return listValues(value, budget).reverse();
    return isContainer(value) ? new Map(listEntries(value, budget).reverse()) : value;
  },
  flatten: (value, budget, options) =>
    Array.isArray(value) ? flattenArray(value, budget, Boolean(getChild(options, "deep"))) : value,
  join: joinObjects,
  group: groupArrays,
  tostr: (value, budget) => formatJson(value, budget),
  fromstr(value, budget) {
    if (typeof value !== "string") return value ?? undefined;
    budget.consume(value.length / 4);
    return parseOptionalJson(value);
  },
};

export const MODIFIERS: ReadonlyMap<string, Modifier> = new Map(Object.entries(modifiers));
