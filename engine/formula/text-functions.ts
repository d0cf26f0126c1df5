// The functions on text, and conversions from and to it.

import { limits } from "./limits.ts";
import { formatTime } from "./time-format.ts";
import { Time } from "./time-values.ts";
import { type Builtin, defineBuiltin, type EvaluationContext, getType, type Value, type ValueType } from "./values.ts";

type TextFunction = (texts: [string, string, string], context: EvaluationContext, count: number | undefined) => Value;

/** Operands of type number are a count. An absent text operand is undefined. */
function defineTextFunction(
  parameterTypes: ValueType[],
  returnType: ValueType,
  apply: TextFunction,
  required?: number,
): Builtin {
  const run: Builtin["run"] = (context, operands) => {
    const countIndex = parameterTypes.indexOf("number");
    const texts = operands.flatMap((operand, index) => (index === countIndex ? [] : context.toText(operand())));
    const count = operands[countIndex];
    return apply(texts as Parameters<TextFunction>[0], context, count && context.toInteger(count()));
  };
  return { parameterTypes, returnType, required, run, isInteger: true };
}

function splitText(text: string, separator: string, count = -1, keepsSeparator = false): string[] {
  const parts = separator ? text.split(separator) : [...text];
  if (count > 0 && count < parts.length) parts.push(parts.splice(count - 1).join(separator));
  if (count === 0) return [];
  return keepsSeparator ? parts.map((part, index) => (index < parts.length - 1 ? part + separator : part)) : parts;
}

const replaceText: TextFunction = ([text, search, replacement], context, count = -1) => {
  const parts = search ? text.split(search) : ["", ...text, ""];
  context.consumeBudget(parts.length * replacement.length);
  return parts.reduce((result, part, index) => result + (count < 0 || index <= count ? replacement : search) + part);
};

const trimText: TextFunction = ([text, cutset]) => {
  if (cutset === undefined) return text.trim();
  const [characters, removed] = [[...text], new Set(cutset)];
  const isKept = (character: string): boolean => !removed.has(character);
  return characters.slice(Math.max(0, characters.findIndex(isKept)), characters.findLastIndex(isKept) + 1).join("");
};

/** Go counts bytes of UTF-8. */
function toByteIndex(text: string, index: number): number {
  return index < 0 ? index : Buffer.byteLength(text.slice(0, index));
}

function toJsonValue(context: EvaluationContext, value: Value, depth = 0): unknown {
  context.consumeBudget(1 + depth + (typeof value === "string" ? value.length : 0));
  if (depth > limits.nesting) context.fail(`got values nested more than ${limits.nesting} deep`);
  if (value instanceof Time) return formatTime(value.zoned, "2006-01-02T15:04:05.999999999Z07:00");
  if (Array.isArray(value)) return value.map((item) => toJsonValue(context, item, depth + 1));
  if (!(value instanceof Map)) return typeof value?.valueOf() === "bigint" ? Number(value) : (value?.valueOf() ?? null);
  const entries = [...value].map(
    ([key, item]) => [context.toText(key), toJsonValue(context, item, depth + 1)] as const,
  );
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
}

const parseJson: TextFunction = ([text], context) => {
  const toValue = (_: string, value: unknown): unknown =>
    typeof value === "object" && value && !Array.isArray(value) ? new Map(Object.entries(value)) : value;
  try {
    return JSON.parse(text, toValue);
  } catch {
    return context.fail("got text that is not JSON");
  }
};

const decodeBase64: TextFunction = ([text], context) => {
  const decoded = Buffer.from(text, "base64");
  return decoded.toString("base64") === text ? decoded.toString() : context.fail("got text that is not base64");
};

const GO_TYPE_NAMES: Readonly<Record<ValueType, string>> = {
  number: "float",
  boolean: "bool",
  text: "string",
  nil: "nil",
  list: "array",
  map: "map",
  time: "time.Time",
  duration: "time.Duration",
  zone: "time.Location",
  any: "unknown",
};

export const textFunctions: Readonly<Record<string, Builtin>> = {
  string: defineBuiltin(["any"], "text", (context, [value]) => context.formatValue(value())),
  type: defineBuiltin(["any"], "text", (context, [value]) => {
    const type = getType(value());
    return type === "number" && context.integerOperands[0] ? "int" : GO_TYPE_NAMES[type];
  }),
  upper: defineTextFunction(["text"], "text", ([text]) => text.toUpperCase()),
  lower: defineTextFunction(["text"], "text", ([text]) => text.toLowerCase()),
  trim: defineTextFunction(["text", "text"], "text", trimText, 1),
  trimPrefix: defineTextFunction(
    ["text", "text"],
    "text",
    ([text, prefix = " "]) => (text.startsWith(prefix) ? text.slice(prefix.length) : text),
    1,
  ),
  trimSuffix: defineTextFunction(
    ["text", "text"],
    "text",
    ([text, suffix = " "]) => (text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text),
    1,
  ),
  split: defineTextFunction(
    ["text", "text", "number"],
    "list",
    ([text, separator], _, count) => splitText(text, separator, count),
    2,
  ),
  splitAfter: defineTextFunction(
    ["text", "text", "number"],
    "list",
    ([text, separator], _, count) => splitText(text, separator, count, true),
    2,
  ),
  replace: defineTextFunction(["text", "text", "text", "number"], "text", replaceText, 3),
  repeat: defineTextFunction(["text", "number"], "text", ([text], context, count = 0) => {
    context.consumeBudget(text.length * Math.abs(count));
    return text.repeat(count);
  }),
  join: {
    parameterTypes: ["list", "text"],
    required: 1,
    returnType: "text",
    run(context, [list, separator = () => ""]) {
      const [texts, glue] = [context.toList(list()).map((item) => context.toText(item)), context.toText(separator())];
      context.consumeBudget(texts.length * glue.length);
      return texts.join(glue);
    },
  },
  indexOf: defineTextFunction(["text", "text"], "number", ([text, part]) => toByteIndex(text, text.indexOf(part))),
  lastIndexOf: defineTextFunction(["text", "text"], "number", ([text, part]) =>
    toByteIndex(text, text.lastIndexOf(part)),
  ),
  hasPrefix: defineTextFunction(["text", "text"], "boolean", ([text, prefix]) => text.startsWith(prefix)),
  hasSuffix: defineTextFunction(["text", "text"], "boolean", ([text, suffix]) => text.endsWith(suffix)),
  toJSON: defineBuiltin(["any"], "text", (context, [value]) => JSON.stringify(toJsonValue(context, value()), null, 2)),
  fromJSON: defineTextFunction(["text"], "any", parseJson),
  toBase64: defineTextFunction(["text"], "text", ([text]) => Buffer.from(text).toString("base64")),
  fromBase64: defineTextFunction(["text"], "text", decodeBase64),
};
