// The offsets of a document's keys and values. Built only for a document that has a finding.
import { COLLECTION_STYLE, EVENT_ID, getScalarValue, parseEvents, SCALAR_STYLE } from "js-yaml";
import type { FieldPath } from "../../engine/admission/finding.ts";
import { MAX_NESTING } from "./yaml.ts";

export interface YamlNode {
  /** With its quotes. -1 for an empty value. */
  start: number;
  /** Of a scalar or an alias. */
  end: number;
  /** Of a scalar. */
  text?: string;
  isPlain?: boolean;
  isBlockScalar?: boolean;
  isFlow?: boolean;
  entries?: YamlEntry[];
  items?: YamlNode[];
  /** The node that an alias refers to. */
  target?: YamlNode;
}

export interface YamlEntry {
  key: YamlNode;
  value: YamlNode;
  parent: YamlNode;
}

export function parseYamlAst(source: string): YamlNode {
  const events = parseEvents(source, { maxDepth: MAX_NESTING });
  const anchors = new Map<string, YamlNode>();
  let next = 1;

  function readNode(): YamlNode | undefined {
    const event = events[next++];
    if (!event || event.type === EVENT_ID.POP || event.type === EVENT_ID.DOCUMENT) return undefined;
    const anchor = source.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) {
      return { start: event.anchorStart - 1, end: event.anchorEnd, target: anchors.get(anchor) };
    }
    if (event.type === EVENT_ID.SCALAR) {
      const quote = Number(event.style === SCALAR_STYLE.SINGLE_QUOTED || event.style === SCALAR_STYLE.DOUBLE_QUOTED);
      const isPlain = event.style === SCALAR_STYLE.PLAIN;
      const [start, end] = [event.valueStart - quote, event.valueEnd + quote];
      const scalar = { start, end, text: getScalarValue(source, event), isPlain, isBlockScalar: !isPlain && !quote };
      if (anchor) anchors.set(anchor, scalar);
      return scalar;
    }
    const node: YamlNode = { start: event.start, end: -1, isFlow: event.style === COLLECTION_STYLE.FLOW };
    if (anchor) anchors.set(anchor, node);
    if (event.type === EVENT_ID.SEQUENCE) node.items = [];
    else node.entries = [];
    for (let child = readNode(); child; child = readNode()) {
      node.items?.push(child);
      node.entries?.push({ key: child, value: readNode() as YamlNode, parent: node });
    }
    return node;
  }
  return readNode() ?? { start: 0, end: 0 };
}

export function resolveAlias(node: YamlNode): YamlNode {
  return node.target ?? node;
}

/** Looks through aliases and `<<` merges. */
export function findEntry(mapping: YamlNode, key: string): YamlEntry | undefined {
  const { entries = [] } = resolveAlias(mapping);
  const own = entries.findLast((entry) => entry.key.text === key);
  if (own) return own;
  for (const { value } of entries.filter((entry) => entry.key.text === "<<")) {
    for (const merged of resolveAlias(value).items ?? [value]) {
      const found = findEntry(merged, key);
      if (found) return found;
    }
  }
  return undefined;
}

/** Follows a path as far as the document goes. `offset` is that of the last key or item reached. */
export function resolvePath(root: YamlNode, pathSegments: FieldPath): { node?: YamlNode; offset: number } {
  let node = root;
  let offset = root.start;
  for (const segment of pathSegments) {
    const entry = typeof segment === "string" ? findEntry(node, segment) : undefined;
    const child = typeof segment === "number" ? resolveAlias(node).items?.[segment] : entry?.value;
    if (!child) return { offset };
    node = child;
    offset = Math.max((entry?.key ?? child).start, 0);
  }
  return { node: resolveAlias(node), offset };
}
