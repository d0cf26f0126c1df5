// Selects the number in a response body. Parser errors quote their input, so they are replaced.
import { parseQuantity } from "../../../api/quantity.ts";
import type { HttpResponse } from "../../../net/http.ts";
import { TriggerError } from "../../../util/errors.ts";
import { compileJsonPath, getChild, parseJsonDocument } from "../../clients/gjson.ts";
import { dependsOnKeyOrder } from "../../clients/gjson-document.ts";
import type { MetricsApiValues } from "./parameters.ts";
import { type Matcher, parseSelector, parseSeries, type Series } from "./selector.ts";

type Format = MetricsApiValues["format"];
type ResponseBody = Pick<HttpResponse, "body">;

/** YAML and XML parse slowly enough to delay every other trigger. */
const MAX_MARKUP_LENGTH = 2 ** 20;
const MAX_NUMBER_LENGTH = 400;

function getByDottedPath(document: unknown, location: string): unknown {
  return location.split(".").reduce(getChild, document);
}

async function compileLabelMatcher({ label, operator, value }: Matcher): Promise<(labels: Matcher[]) => boolean> {
  const pattern = operator.endsWith("~") ? (await import("re2js")).RE2JS.compile(value) : undefined;
  return (labels) => {
    const found = labels.find((item) => item.label === label)?.value ?? "";
    return (pattern ? pattern.matches(found) : found === value) !== operator.startsWith("!");
  };
}

/** Triggers whose requests were merged get the same response object, and parse it once for each `key`. */
const documents = new WeakMap<ResponseBody, Map<string, unknown>>();

function getParsedBody<T>(response: ResponseBody, key: string, parse: (body: string) => T): T {
  const cache = documents.getOrInsertComputed(response, () => new Map());
  return cache.getOrInsertComputed(key, () => parse(response.body.replace(/^\uFEFF/, ""))) as T;
}

/** Parses only the lines that contain `text`. */
function parseSeriesByName(body: string, name: string, text: string): Series[] {
  const allSeries: Series[] = [];
  for (let index = body.indexOf(text); index >= 0;) {
    const end = body.indexOf("\n", index);
    const line = body.slice(body.lastIndexOf("\n", index) + 1, end < 0 ? undefined : end);
    const series = line.includes(name) ? parseSeries(line) : undefined;
    if (series?.name === name) allSeries.push(series);
    index = end < 0 ? end : body.indexOf(text, end + 1);
  }
  return allSeries;
}

/** Text that every matching line contains: the last label value that needs no escape, or else the metric name. */
function getRequiredText(name: string, matchers: Matcher[]): string {
  const matcher = matchers.findLast(({ operator, value }) => operator === "=" && /^[^\\"\n]+$/.test(value));
  return matcher ? `"${matcher.value}"` : name;
}

const SELECTORS: Record<Format, (location: string) => Promise<(response: ResponseBody) => unknown>> = {
  async json(location) {
    const find = compileJsonPath(location);
    const key = dependsOnKeyOrder(location) ? "ordered json" : "json";
    return (response) => find(getParsedBody(response, key, (body) => parseJsonDocument(body, location)));
  },
  async yaml(location) {
    const { load } = await import("js-yaml");
    return (response) => getByDottedPath(getParsedBody(response, "yaml", load), location);
  },
  async xml(location) {
    const { XMLParser } = await import("fast-xml-parser");
    const parser = new XMLParser({ processEntities: false, parseTagValue: false });
    const parseXml = (body: string): unknown => parser.parse(body, true);
    return (response) => getByDottedPath(getParsedBody(response, "xml", parseXml), location);
  },
  async prometheus(location) {
    const { name, matchers } = parseSelector(location);
    const tests = await Promise.all(matchers.map(compileLabelMatcher));
    const text = getRequiredText(name, matchers);
    return (response) => {
      const key = `prometheus ${name} ${text}`;
      const allSeries = getParsedBody(response, key, (body) => parseSeriesByName(body, name, text));
      const match = allSeries.find((series) => tests.every((test) => test(series.matchers)));
      return match?.rest.trim().split(/\s/)[0];
    };
  },
};

function createResponseError(problem: string, remediation: string): TriggerError {
  return new TriggerError("invalid-response", `the response ${problem}`, { remediation });
}

export async function compileValueLocation(
  format: Format,
  location: string,
): Promise<(response: ResponseBody) => number> {
  const select = await SELECTORS[format](location);
  return (response) => {
    if ((format === "yaml" || format === "xml") && response.body.length > MAX_MARKUP_LENGTH) {
      throw createResponseError(`is more than 1 MiB of ${format.toUpperCase()}`, "request less data, or JSON");
    }
    let selected: unknown;
    try {
      selected = select(response);
    } catch (error) {
      if (error instanceof TriggerError) throw error;
      throw createResponseError(`is not ${format.toUpperCase()}`, "check url and format");
    }
    if (selected === undefined)
      throw createResponseError(`has nothing at ${location}`, "check valueLocation and format");
    const isShortText = typeof selected === "string" && selected.length <= MAX_NUMBER_LENGTH;
    const value = typeof selected === "number" || isShortText ? parseQuantity(String(selected)) : undefined;
    if (value !== undefined && Number.isFinite(value)) return value;
    throw createResponseError(`at ${location} is not a number or a quantity such as 10k`, "check valueLocation");
  };
}
