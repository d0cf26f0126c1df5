// YAML as kubectl reads it, so that a file means here what it will mean to the cluster.
import * as yaml from "js-yaml";

export const MAX_NESTING = 100;
/** How many values a document's aliases may add, beyond one for each of its characters. */
export const MAX_ALIASED_VALUES = 100_000;

// YAML 1.1's integers, but 8:00 stays text.
const intTag = yaml.defineScalarTag(yaml.intYaml11Tag.tagName, {
  ...yaml.intYaml11Tag,
  resolve: (source, ...rest) => (source.includes(":") ? yaml.NOT_RESOLVED : yaml.intYaml11Tag.resolve(source, ...rest)),
});
const schema = yaml.CORE_SCHEMA.withTags(yaml.boolYaml11Tag, intTag, yaml.mergeTag);

/**
 * kubectl cuts a file before it parses it: at `---`, and between JSON objects that follow one another. The byte order
 * marks of files that were joined fall between the documents.
 */
const DOCUMENT_BOUNDARY = /^\uFEFF?(?=---(?:\s|$))|^\uFEFF|^(?=\{)(?<=(?:^\}|^\{.*\})\r?\n)/gm;
const DIRECTIVE = /^%YAML /m;

/** The start and end offsets of the documents. Parsing each separately limits a syntax error to one. */
export function splitDocuments(text: string): [start: number, end: number][] {
  const ranges: [number, number][] = [];
  let start = 0;
  for (const { index, 0: marker } of text.matchAll(DOCUMENT_BOUNDARY)) {
    const piece = text.slice(start, index);
    // A directive belongs to the document that follows it.
    if (DIRECTIVE.test(piece) && !/^---/m.test(piece)) continue;
    ranges.push([start, index]);
    start = index + marker.length;
  }
  return [...ranges, [start, text.length]];
}

/** A deep copy with aliases expanded, without the nulls that the API server drops. */
function expandAliases(root: unknown, budget: number): unknown {
  let remaining = budget;
  const copyValue = (value: unknown, depth: number): unknown => {
    if (--remaining < 0) throw new yaml.YAMLException(`its aliases add more than ${MAX_ALIASED_VALUES} values`);
    if (typeof value !== "object" || value === null) return value;
    if (depth > MAX_NESTING) throw new yaml.YAMLException(`it nests more than ${MAX_NESTING} deep`);
    if (Array.isArray(value)) return value.map((item) => copyValue(item, depth + 1));
    const result: Record<string, unknown> = { ...value };
    for (const key of Object.keys(result)) {
      if (result[key] === null) delete result[key];
      else result[key] = copyValue(result[key], depth + 1);
    }
    return result;
  };
  return copyValue(root, 0);
}

/** `duplicateAt` is the offset of the first duplicate key. Throws YAMLException. */
export function loadDocument(source: string): { value: unknown; duplicateAt?: number } {
  const parseYaml = (lastKeyWins: boolean): unknown => {
    const [value, next] = yaml.loadAll(source, { schema, maxDepth: MAX_NESTING, json: lastKeyWins });
    if (next !== undefined && next !== null)
      throw new yaml.YAMLException("a document follows `...` with no `---` before it");
    return expandAliases(value, source.length + MAX_ALIASED_VALUES);
  };
  try {
    return { value: parseYaml(false) };
  } catch (error) {
    if (!(error instanceof yaml.YAMLException && error.reason.startsWith("duplicated mapping key"))) throw error;
    return { value: parseYaml(true), duplicateAt: error.mark?.position ?? 0 };
  }
}
