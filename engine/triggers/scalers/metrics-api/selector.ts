// A Prometheus series selector, and the lines of the text format, which share their syntax.
import { TriggerError } from "../../../util/errors.ts";

export interface Matcher {
  label: string;
  operator: string;
  value: string;
}

export interface Series {
  name: string;
  matchers: Matcher[];
  /** What follows the closing brace. */
  rest: string;
}

const QUOTED = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`/.source;
const MATCHER = new RegExp(String.raw`\s*(\w+|${QUOTED})\s*(?:(=~|!~|!=|=)\s*(${QUOTED})\s*)?(?:,|(?=\}))`, "gy");

function unquoteText(text: string): string {
  if (/^\w/.test(text)) return text;
  const inner = text.slice(1, -1);
  if (text.startsWith("`")) return inner;
  return inner.replace(/\\(.)/g, (_, escaped: string) => (escaped === "n" ? "\n" : escaped));
}

export function parseSeries(text: string): Series | undefined {
  const [head = "", name = "", brace] = /^\s*([\w:]*)\s*(\{)?/.exec(text) ?? [];
  const tail = text.slice(head.length);
  if (!brace) return { name, matchers: [], rest: tail };
  const found = [...tail.matchAll(MATCHER)];
  const rest = tail.slice(found.reduce((length, [whole]) => length + whole.length, 0)).trimStart();
  if (!rest.startsWith("}")) return undefined;
  // A name that needs quotes stands alone inside the braces.
  const matchers = found.map(([, label = "", operator, value = ""]) =>
    operator
      ? { label: unquoteText(label), operator, value: unquoteText(value) }
      : { label: "__name__", operator: "=", value: unquoteText(label) },
  );
  const nameMatcher = matchers.find(({ label, operator }) => label === "__name__" && operator === "=");
  const labelMatchers = matchers.filter((matcher) => matcher !== nameMatcher);
  return { name: name || (nameMatcher?.value ?? ""), matchers: labelMatchers, rest: rest.slice(1) };
}

export function parseSelector(text: string): Series {
  const series = parseSeries(text);
  if (!series?.name || series.rest)
    throw new TriggerError("invalid-config", 'must be a metric with optional labels, such as jobs{queue="mail"}');
  return series;
}
