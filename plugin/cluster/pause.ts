// What pause and resume share: selecting objects, and patching their annotations.
import pLimit from "p-limit";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import type { Flags, FlagValues } from "../../engine/cli/command.ts";
import { writeStderr } from "../../engine/cli/output.ts";
import { escapeControlCharacters } from "../../engine/cli/text.ts";
import { getErrorMessage } from "../../engine/util/messages.ts";
import type { ClusterConnection } from "../cli/connect.ts";
import { printLines } from "../cli/terminal.ts";
import { findObject, formatObjectName, listObjects } from "./objects.ts";
import { parseReferences } from "./reference.ts";

const MAX_CONCURRENT_REQUESTS = 16;

export const SELECTION_FLAGS = {
  name: { type: "positional", multiple: true, required: false, description: "NAME, or scaledjob/NAME" },
  selector: { type: "string", alias: "l", valueHint: "LABELS", description: "The objects with these labels" },
  all: { type: "boolean", description: "Every object in the namespace" },
  "all-namespaces": { type: "boolean", alias: "A", description: "Every object, or every match, in the cluster" },
} as const satisfies Flags;

type SelectionFlags = FlagValues<typeof SELECTION_FLAGS>;

/** Resolves every name before any object is changed, so that an unknown name causes no partial update. */
export async function selectObjects(connection: ClusterConnection, args: SelectionFlags): Promise<ScalableObject[]> {
  const { name: names, selector: labelSelector, all, "all-namespaces": isAllNamespaces } = args;
  // An unset shell variable must not select everything.
  if (labelSelector?.trim() === "") throw new Error("--selector is empty: give labels, or use --all");
  const isBulk = Boolean(labelSelector || all || isAllNamespaces);
  if (isBulk && names.length > 0) throw new Error("a name cannot go with --all, -A or -l");
  if (!isBulk && names.length === 0) throw new Error("give a NAME, or --all, -A or -l");
  if (!isBulk) return Promise.all(parseReferences(names).map((reference) => findObject(connection, reference)));
  const namespace = isAllNamespaces ? undefined : connection.namespace;
  const objects = await listObjects(connection.kube, { namespace, labelSelector });
  if (objects.length === 0)
    throw new Error(`no object matches in ${namespace ? `namespace ${namespace}` : "the cluster"}`);
  return objects;
}

export interface AnnotationChange {
  /** Null removes an annotation. Unset: the object stays as it is. */
  annotations?: Record<string, string | null>;
  /** Follows the object's name. */
  outcome: string;
}

/** One failure does not stop the other objects. Returns the exit code. */
export async function applyAnnotationChanges(
  { kube }: ClusterConnection,
  objects: ScalableObject[],
  args: SelectionFlags,
  getChange: (object: ScalableObject) => AnnotationChange,
): Promise<number> {
  const errors: string[] = [];
  const lines = await pLimit(MAX_CONCURRENT_REQUESTS).map(objects, async (object) => {
    const { namespace, name } = object.metadata;
    const label = `${args["all-namespaces"] ? `${namespace}: ` : ""}${formatObjectName(object)}`;
    const { annotations, outcome } = getChange(object);
    try {
      const path = buildApiPath(API[object.kind], namespace, name);
      if (annotations)
        await kube.patch(path, { metadata: { annotations } }, { query: { fieldManager: "kubectl-keda" } });
      return [escapeControlCharacters(`${label} ${outcome}`)];
    } catch (error) {
      errors.push(escapeControlCharacters(`error: ${label}: ${getErrorMessage(error)}`));
      return [];
    }
  });
  if (errors.length < objects.length) printLines(lines.flat());
  for (const error of errors) writeStderr(`${error}\n`);
  return errors.length > 0 ? 2 : 0;
}
