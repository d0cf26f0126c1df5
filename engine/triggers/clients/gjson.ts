// Compiles GJSON paths. Unlike in GJSON, a modifier has no result for a missing value, so that it is never read as 0.
import { TriggerError } from "../../util/errors.ts";
import { compileComparison } from "./gjson-comparison.ts";
import { getChild, isContainer, isObject, JsonLines, listEntries, StepBudget } from "./gjson-document.ts";
import { MODIFIERS, parseOptionalJson } from "./gjson-modifiers.ts";
import { compileWildcard, findDelimiter, findGroupEnd, splitAtCommas } from "./gjson-syntax.ts";

export { getChild, parseJsonDocument } from "./gjson-document.ts";

type Selector = (value: unknown, budget: StepBudget) => unknown;
type CompiledPath = (document: unknown) => unknown;

interface Component {
  length: number;
  /** Whether a literal or `..` may follow its dot, as at the start of a path. */
  startsPath?: boolean;
  /** `rest` is the selector of the components that follow, up to the next pipe. */
  link(rest: Selector, isLast: boolean): Selector;
}

/** The path is valid GJSON, which KEDA accepts. */
export class UnsupportedPathError extends TriggerError {}

const MAX_LENGTH = 1024;

function defineTransform(length: number, transform: Selector): Component {
  return { length, startsPath: true, link: (rest) => (value, budget) => rest(transform(value, budget), budget) };
}

function selectEach(items: unknown[], select: Selector, budget: StepBudget): unknown[] {
  return items.map((item) => select(item, budget)).filter((result) => result !== undefined);
}

function digValues(value: unknown, select: Selector, budget: StepBudget, results: unknown[], depth = 0): unknown[] {
  budget.consume(1, depth);
  const result = select(value, budget);
  if (result !== undefined) results.push(result);
  const entries = isContainer(value) ? listEntries(value, budget) : [];
  for (const [, item] of entries) digValues(item, select, budget, results, depth + 1);
  return results;
}

function parseModifier(path: string): Component | undefined {
  const [head = "", name = "", colon] = /^@(\w+)(?:(:)|(?=[.|]|$))/.exec(path) ?? [];
  const modifier = MODIFIERS.get(name);
  if (!modifier && name !== "dig") return undefined;
  const tail = colon ? path.slice(head.length) : "";
  const argument = tail.slice(0, /^[[{"]/.test(tail) ? findGroupEnd(tail, 0) : findDelimiter(tail, "|"));
  const length = head.length + argument.length;
  const options = parseOptionalJson(argument);
  const select = modifier ? undefined : compileSelector(argument);
  return defineTransform(length, (value, budget) => {
    if (value === undefined) return undefined;
    return select ? digValues(value, select, budget, []) : modifier?.(value, budget, options);
  });
}

function parseLiteral(path: string): Component | undefined {
  const scalar = /^!(?:[+-]?\d+(?:\.\d+)?(?:e[+-]?\d+)?|true|false|null|nan|inf)(?=[.|]|$)/i.exec(path)?.[0];
  const length = /^![[{"]/.test(path) ? findGroupEnd(path, 1) : scalar?.length;
  if (length === undefined) return undefined;
  const literal = parseOptionalJson(path.slice(1, length));
  return defineTransform(length, () => literal);
}

function parseMultipathMember(source: string): { key: string; select: Selector } {
  const colon = findDelimiter(source, ":");
  const isNamed = colon < source.length && !/[.|]@/.test(source.slice(0, colon));
  const [name, path] = isNamed ? [source.slice(0, colon), source.slice(colon + 1)] : ["", source];
  const lastKey = path.split(/(?<!\\)[.|]/).at(-1) ?? "";
  const defaultKey = /[[\]{}()#!]/.test(lastKey) ? "_" : lastKey;
  const key = name.startsWith('"') ? String(parseOptionalJson(name) ?? name) : name || defaultKey;
  return { key, select: compileSelector(path) };
}

function parseMultipath(path: string): Component | undefined {
  if (!/^[[{]/.test(path)) return undefined;
  const length = findGroupEnd(path, 0);
  if (!/^([.|]|$)/.test(path.slice(length))) return undefined;
  const members = splitAtCommas(path.slice(1, length - 1)).map(parseMultipathMember);
  return defineTransform(length, (value, budget) => {
    const results = members
      .map(({ key, select }) => [key, select(value, budget)] as const)
      .filter(([, result]) => result !== undefined);
    if (path.startsWith("[")) return results.map(([, result]) => result);
    const object = new Map<string, unknown>();
    for (const [key, result] of results) object.getOrInsert(key, result);
    return object;
  });
}

function parseQuery(path: string): Component | undefined {
  if (!/^#[([]/.test(path)) return undefined;
  const end = findGroupEnd(path, 1);
  const isAll = path[end] === "#";
  const condition = path.slice(2, end - 1);
  const operatorIndex = findDelimiter(condition, "!=<>%");
  const subject = condition.slice(0, operatorIndex).trim();
  const select = compileSelector(subject);
  const compare = compileComparison(condition.slice(operatorIndex));
  const link: Component["link"] = (rest) => (value, budget) => {
    if (!Array.isArray(value)) return undefined;
    budget.consume(value.length);
    const matches = (item: unknown): boolean =>
      isContainer(item) ? compare(select(item, budget)) : !subject && compare(item);
    if (isAll) return selectEach(value.filter(matches), rest, budget);
    const match = value.find(matches);
    return match === undefined ? undefined : rest(match, budget);
  };
  return { length: end + Number(isAll), startsPath: true, link };
}

function parseKey(path: string): Component {
  const part = path.slice(0, findDelimiter(path, ".|", { skipGroups: false }));
  const key = part.replace(/\\(.?)/gs, "$1");
  const arrayIndex = /^\d+$/.test(part) ? Number(part) : -1;
  const pattern = /[*?]/.test(part.replace(/\\./gs, "")) && compileWildcard(part);
  const link: Component["link"] = (rest, isLast) => (value, budget) => {
    if (Array.isArray(value) && part === "#") return isLast ? value.length : selectEach(value, rest, budget);
    if (!pattern || !isObject(value)) {
      const child = Array.isArray(value) ? value[arrayIndex] : getChild(value, key);
      return rest(child, budget);
    }
    const children = listEntries(value, budget).flatMap(([name, child]) => (pattern.test(name) ? [child] : []));
    return selectEach(children, rest, budget)[0];
  };
  return { length: part.length, startsPath: part === "#", link };
}

/** After a dot, the rest applies to each item found. After a pipe, it applies to the whole result. */
function compileSelector(path: string): Selector {
  const components: Component[] = [];
  let remainder = path;
  let separator = "";
  do {
    const isStart = components.length === 0 || components.at(-1)?.startsPath;
    const component =
      (isStart && remainder.startsWith("..") ? defineTransform(1, listLines) : undefined) ??
      (isStart ? parseLiteral(remainder) : undefined) ??
      parseModifier(remainder) ??
      parseMultipath(remainder) ??
      parseQuery(remainder) ??
      parseKey(remainder);
    components.push(component);
    separator = remainder.charAt(component.length);
    remainder = remainder.slice(component.length + 1);
  } while (separator === ".");
  const stage = components.reduceRight<Selector>(
    (rest, { link }, index) => {
      const select = link(rest, index === components.length - 1);
      return (value, budget) => {
        budget.consume(1);
        return select(value, budget);
      };
    },
    (value) => value,
  );
  if (separator !== "|") return stage;
  const nextStage = compileSelector(remainder);
  return (value, budget) => nextStage(stage(value, budget), budget);
}

function listLines(value: unknown): unknown {
  return value instanceof JsonLines ? value.values : value === undefined ? undefined : [value];
}

/**
 * Throws a `TriggerError` that continues a sentence about the path. The result takes parsed JSON, preferably from
 * `parseJsonDocument`. It returns undefined for no match, and throws a `TriggerError` past its step limit.
 */
export function compileJsonPath(path: string): CompiledPath {
  if (path.length > MAX_LENGTH)
    throw new UnsupportedPathError("invalid-config", `is longer than ${MAX_LENGTH} characters`);
  const select = compileSelector(path);
  return (document) => {
    const readsFirstLine = document instanceof JsonLines && !path.startsWith("..");
    return select(readsFirstLine ? document.values[0] : document, new StepBudget());
  };
}
