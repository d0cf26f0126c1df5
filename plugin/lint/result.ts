import { type Finding, sanitizeForMessage } from "../../engine/admission/finding.ts";
import type { KubeObject } from "../../engine/api/common.ts";
import type { Position } from "../manifests/read.ts";

/** `kind` and `name` are empty for a document that could not be read. Objects of a cluster have no position. */
export interface LintFinding extends Pick<Finding, "severity" | "rule" | "path" | "message">, Partial<Position> {
  kind: string;
  namespace?: string;
  name: string;
}

export interface LintResult {
  findings: LintFinding[];
  /** How many objects of KEDA's kinds were checked. */
  objects: number;
}

export function toLintFinding(found: Finding, object?: KubeObject, position?: Position): LintFinding {
  const { severity, rule, path, message } = found;
  const toSafeString = (value: unknown): string => (typeof value === "string" ? sanitizeForMessage(value) : "");
  const [kind, name] = [toSafeString(object?.kind), toSafeString(object?.metadata.name)];
  const namespace = toSafeString(object?.metadata.namespace) || undefined;
  const location = position && { file: position.file, line: position.line, column: position.column };
  return { severity, rule, kind, namespace, name, path, message, ...location };
}
