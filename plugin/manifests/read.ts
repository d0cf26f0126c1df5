// Reads manifests from files, directories and standard input, with the position of each field.
import { YAMLException } from "js-yaml";
import { createFinding, type FieldPath, type Finding, isRecord } from "../../engine/admission/finding.ts";
import type { KubeObject } from "../../engine/api/common.ts";
import { readSources, type SourceFile } from "./files.ts";
import { loadDocument, splitDocuments } from "./yaml.ts";
import { parseYamlAst, resolvePath, type YamlNode } from "./yaml-ast.ts";

export interface Position {
  file: string;
  line: number;
  column: number;
}

export interface YamlDocument {
  source: SourceFile;
  /** Its offset in the source. */
  start: number;
  text: string;
  value: unknown;
  getAst(): YamlNode;
}

export interface Manifest {
  /** Without nulls. Only `metadata` is guaranteed: pass it through `normalize` and validate it. */
  object: KubeObject;
  document: YamlDocument;
  /** From the document's root: not empty for an item of a List. */
  pathSegments: FieldPath;
  /** The position of a field, or of its nearest ancestor that is present. */
  locate(pathSegments: FieldPath): Position;
  /** A scalar as it was typed. */
  getRawScalar(pathSegments: FieldPath): string | undefined;
}

/** A finding about a whole document. After an error, the document yields no manifest. */
export type ParseProblem = Finding & Position;

export interface Manifests {
  sources: SourceFile[];
  /** Of every kind, in the order written. */
  manifests: Manifest[];
  problems: ParseProblem[];
}

const HELM_ACTION = /^[^#\n]*?\{\{-?\s*(\$?\.(Values|Release|Chart)\b|(include|template|tpl) ")/m;
const ANY_ACTION = /^[^#\n]*?\{\{/m;
const KEDA_PATTERN = /keda\.sh\/v|kind"?: *"?(Scaled(Object|Job)|(Cluster)?TriggerAuthentication)/;
const UNRENDERED = "this is a Helm template that has not been rendered: pipe `helm template` to `-f -`";
const DUPLICATE_KEY = "this key is written twice, and only the last counts; is a `---` missing?";

function createPositionLookup({ path, text }: SourceFile): (offset: number) => Position {
  let starts: number[] | undefined;
  return (offset) => {
    starts ??= [0, ...Array.from(text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((starts[middle] as number) <= offset) low = middle;
      else high = middle - 1;
    }
    return { file: path, line: low + 1, column: offset - (starts[low] as number) + 1 };
  };
}

function* findObjects(value: unknown, pathSegments: FieldPath): Generator<[Record<string, unknown>, FieldPath]> {
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) yield* findObjects(item, [...pathSegments, index]);
  } else if (isRecord(value)) {
    if (Array.isArray(value.items) && /List$/.test(String(value.kind)))
      yield* findObjects(value.items, [...pathSegments, "items"]);
    else yield [value, pathSegments];
  }
}

/** The parser's reasons may quote the text, which may be a password that starts with `*` or `!`. */
function formatSyntaxMessage({ reason }: YAMLException, text: string): string {
  // Both come from pasting, and the parser's error would point at a later line.
  if (text.includes("\u00a0")) return "not valid YAML: it has no-break spaces (U+00A0); replace them with plain ones";
  if (/^```/m.test(text)) return "not valid YAML: remove the Markdown fence (```) around it";
  if (/^(unidentified alias|unknown \w+ tag|undeclared tag|tag name)/.test(reason)) {
    return "not valid YAML: this alias or tag is not defined; quote a value that starts with * or !";
  }
  return `not valid YAML: ${reason}`;
}

/** One entry, because documents are processed in order, and a tree is many times the size of its text. */
let cachedAst: { document: YamlDocument; root: YamlNode } | undefined;

function getCachedAst(document: YamlDocument): YamlNode {
  if (cachedAst?.document !== document) cachedAst = { document, root: parseYamlAst(document.text) };
  return cachedAst.root;
}

export function parseSource(source: SourceFile, output: Omit<Manifests, "sources">): void {
  const getPosition = createPositionLookup(source);
  for (const [start, end] of splitDocuments(source.text)) {
    const text = source.text.slice(start, end);
    const reportProblem = (rule: Finding["rule"], offset: number, message: string): void => {
      const isFatal = rule !== "duplicate" && (!source.isFromDirectory || KEDA_PATTERN.test(text));
      const finding = createFinding(isFatal ? "error" : "warning", rule, [], message);
      output.problems.push({ ...finding, ...getPosition(start + offset) });
    };
    const findTemplateAction = (pattern: RegExp): number | undefined => {
      const match = text.includes("{{") ? pattern.exec(text) : null;
      return match ? match.index + match[0].indexOf("{{") : undefined;
    };

    let loaded: ReturnType<typeof loadDocument>;
    try {
      loaded = loadDocument(text);
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const action = findTemplateAction(HELM_ACTION) ?? (error.mark ? findTemplateAction(ANY_ACTION) : undefined);
      if (action === undefined)
        reportProblem("unreadable", error.mark?.position ?? 0, formatSyntaxMessage(error, text));
      else reportProblem("template", action, UNRENDERED);
      continue;
    }
    const { value, duplicateAt } = loaded;
    if (value === undefined || value === null) continue;
    const action =
      isRecord(value) && String(value.apiVersion).includes("keda") ? findTemplateAction(HELM_ACTION) : undefined;
    if (action !== undefined) {
      reportProblem("template", action, UNRENDERED);
      continue;
    }
    if (duplicateAt !== undefined) reportProblem("duplicate", duplicateAt, DUPLICATE_KEY);
    if (typeof value !== "object" && !source.isFromDirectory) {
      reportProblem("unreadable", 0, "this is plain text, and not a manifest with apiVersion, kind and metadata");
    }

    const document: YamlDocument = { source, start, text, value, getAst: () => getCachedAst(document) };
    for (const [raw, pathSegments] of findObjects(value, [])) {
      const resolveNode = (subPath: FieldPath): ReturnType<typeof resolvePath> =>
        resolvePath(document.getAst(), [...pathSegments, ...subPath]);
      output.manifests.push({
        object: (isRecord(raw.metadata) ? raw : { ...raw, metadata: {} }) as unknown as KubeObject,
        document,
        pathSegments,
        locate: (subPath) => getPosition(start + resolveNode(subPath).offset),
        getRawScalar: (subPath) => resolveNode(subPath).node?.text,
      });
    }
  }
}

/** `paths` are files, directories (searched to any depth) or `-`. Throws only when one cannot be read at all. */
export async function readManifests(paths: readonly string[], rendered: SourceFile[] = []): Promise<Manifests> {
  const read: Manifests = { sources: [...(await readSources(paths)), ...rendered], manifests: [], problems: [] };
  for (const source of read.sources) parseSource(source, read);
  return read;
}
