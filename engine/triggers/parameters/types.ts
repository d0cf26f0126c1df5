// The types a trigger parameter can have, in KEDA's syntax. A type's description names it in messages and docs.
import { parseBoolean } from "../../api/annotations.ts";
import { parseUrl } from "../../net/url.ts";
import { parseDuration } from "../../util/duration.ts";
import { formatList } from "../../util/messages.ts";

type ParseResult<T> =
  { success: true; data: T } | { success: false; data?: undefined; error: { issues: { message: string }[] } };

/** A subset of a zod schema's interface. Creating zod schemas for every type would delay the start of each process. */
export interface ParameterType<T> {
  readonly description?: string;
  safeParse(input: string): ParseResult<T>;
  /** Throws if `input` is not of this type. */
  parse(input: string): T;
}

/** `parse` returns undefined for text that is not of this type. */
export function defineParameterType<T>(description: string, parse: (text: string) => T | undefined): ParameterType<T> {
  const message = `must be ${description}`;
  return {
    description,
    safeParse(input) {
      const data = typeof input === "string" ? parse(input) : undefined;
      return data === undefined ? { success: false, error: { issues: [{ message }] } } : { success: true, data };
    },
    parse(input) {
      const data = parse(input);
      if (data === undefined) throw new Error(`the value ${message}`);
      return data;
    },
  };
}

export function parseNumber(input: string): number | undefined {
  const isJson = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/.test(input);
  return isJson && Number.isFinite(Number(input)) ? Number(input) : undefined;
}

export function parseInteger(input: string): number | undefined {
  return /^-?(0|[1-9]\d{0,14})$/.test(input) ? Number(input) : undefined;
}

export function splitList(input: string): string[] {
  return input.split(",").flatMap((item) => item.trim() || []);
}

function parsePairs(input: string): Record<string, string> | undefined {
  const pairs = splitList(input).map((item) => /^([^=]+)=(.*)$/s.exec(item));
  if (!pairs.every((pair) => pair !== null)) return undefined;
  return Object.fromEntries(pairs.map(([, key = "", value = ""]) => [key.trim(), value.trim()]));
}

function defineNumberType(description: string, parse: typeof parseNumber, minimum: number): ParameterType<number> {
  return defineParameterType(description, (input) => {
    const value = parse(input);
    return value !== undefined && value >= minimum ? value : undefined;
  });
}

export const string = defineParameterType("text", (input) => input);
export const boolean = defineParameterType("true or false", parseBoolean);
export const number = defineParameterType("a number", parseNumber);
export const positiveNumber = defineNumberType("a number above 0", parseNumber, Number.MIN_VALUE);
export const integer = defineParameterType("a whole number", parseInteger);
export const nonNegativeInteger = defineNumberType("a whole number, 0 or more", parseInteger, 0);
export const positiveInteger = defineNumberType("a whole number above 0", parseInteger, 1);
export const duration = defineParameterType("a duration such as 30s, or milliseconds", parseDuration);
export const list = defineParameterType("a comma-separated list", splitList);
export const stringMap = defineParameterType("pairs such as a=1,b=2", parsePairs);

/** The choices of each enum type, for editor schemas. */
export const ENUM_CHOICES: WeakMap<object, readonly string[]> = new WeakMap();

export function defineEnumType<const T extends readonly string[]>(...choices: T): ParameterType<T[number]> {
  const type = defineParameterType(`one of ${choices.join(", ")}`, (input) =>
    choices.find((choice) => choice === input),
  );
  ENUM_CHOICES.set(type, choices);
  return type;
}

/** A comma-separated list that is not empty, and whose every item parses. */
export function defineListType<T>(description: string, parse: (item: string) => T | undefined): ParameterType<T[]> {
  return defineParameterType(description, (input) => {
    const items = splitList(input).map(parse);
    return items.length > 0 && items.every((item) => item !== undefined) ? items : undefined;
  });
}

/** Declare the parameter `secret`. */
export function defineUrlType(...schemes: string[]): ParameterType<URL> {
  const prefixes = schemes.map((scheme) => `${scheme}://`);
  const description = `a URL that starts with ${formatList(prefixes, "or")}, with special characters in its user and password percent-encoded, and any later @ as %40`;
  return defineParameterType(description, (input) => parseUrl(input, schemes));
}

export const httpUrl: ParameterType<URL> = defineUrlType("http", "https");
