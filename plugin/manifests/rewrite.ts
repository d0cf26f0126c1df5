// The webhook's rewrites, made in a document's text.
import { isDeepStrictEqual } from "node:util";
import { YAMLException } from "js-yaml";
import { getValueAtPath } from "../../engine/admission/finding.ts";
import { applyEdits, type FieldEdit } from "../../engine/admission/normalize.ts";
import type { Manifest, YamlDocument } from "./read.ts";
import { loadDocument } from "./yaml.ts";
import { resolvePath, type YamlNode } from "./yaml-ast.ts";
import { applyTextEdits, type MappingChange, YamlEditor } from "./yaml-editor.ts";

export interface ManifestEdits {
  manifest: Manifest;
  edits: FieldEdit[];
}

/** The last edit of a key decides: one that is first quoted and then renamed changes once. */
function getChanges({ manifest: { document, pathSegments: root, object }, edits }: ManifestEdits): MappingChange[] {
  const changes = new Map<string, MappingChange>();
  for (const { pathSegments, value } of edits) {
    const parent = pathSegments.slice(0, -1);
    const key = String(pathSegments.at(-1));
    const mapping = resolvePath(document.getAst(), [...root, ...parent]).node as YamlNode;
    const change = changes.getOrInsert(parent.join(" "), { mapping, removed: new Map(), set: new Map() });
    if (value !== undefined) change.set.set(key, value);
    else {
      change.set.delete(key);
      change.removed.set(key, getValueAtPath(object, pathSegments));
    }
  }
  return [...changes.values()];
}

function getDocumentEdits({ manifest, edits }: ManifestEdits): FieldEdit[] {
  return edits.map((edit) => ({ ...edit, pathSegments: [...manifest.pathSegments, ...edit.pathSegments] }));
}

/**
 * The new text, read back to prove that it holds the edits and no other change.
 * Undefined where it would not, as when an anchor shares a value with something that must stay.
 */
export function rewriteDocument(document: YamlDocument, all: ManifestEdits[]): string | undefined {
  const editor = new YamlEditor(document.text);
  const textEdits = all.flatMap(getChanges).flatMap((change) => editor.computeEdits(change));
  const text = applyTextEdits(document.text, textEdits);
  const expected = applyEdits(document.value, all.flatMap(getDocumentEdits));
  try {
    return isDeepStrictEqual(loadDocument(text).value, expected) ? text : undefined;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    return undefined;
  }
}
