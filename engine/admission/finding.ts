import type { KubeObject } from "../api/common.ts";
import type { CheckOutcome, Severity } from "../util/severity.ts";
import type { RuleId } from "./rules/registry.ts";

export type FieldPath = readonly (string | number)[];

export interface Finding {
  severity: Severity;
  rule: RuleId;
  /** Such as `spec.triggers[0].metadata.host` or `metadata.annotations[autoscaling.keda.sh/paused]`. */
  path: string;
  /** `path`, as segments. */
  pathSegments: FieldPath;
  message: string;
  /** The other object that caused this finding, so that a stale cached copy can be rechecked. */
  cause?: KubeObject;
}

type FindingDetails = [rule: RuleId, pathSegments: FieldPath, message: string, cause?: KubeObject];

export type FindingReporter = (outcome: CheckOutcome, ...details: FindingDetails) => void;

const MAX_QUOTED_LENGTH = 100;

/** Truncates user input for a message. What follows `:`, `=` or `@` may be a password in the wrong field. */
export function sanitizeForMessage(text: string): string {
  const safe = /^[^:=@\p{C}]*/u.exec(text.slice(0, MAX_QUOTED_LENGTH))?.[0] ?? "";
  return safe === text ? text : `${safe}…`;
}

const PASSWORD_IN_ADDRESS = /:[^/].*@|:\/\/.*:.*@|\b(password|pwd|accountkey|sharedaccesskey)=/is;

export function containsPassword(value: string): boolean {
  return PASSWORD_IN_ADDRESS.test(value.slice(0, 500));
}

export function formatPath(pathSegments: FieldPath): string {
  return pathSegments.reduce<string>((path, segment) => {
    if (typeof segment === "number" || !/^[\w-]{1,100}$/.test(segment))
      return `${path}[${sanitizeForMessage(String(segment))}]`;
    return path ? `${path}.${segment}` : segment;
  }, "");
}

export function createFinding(severity: Severity, ...[rule, pathSegments, message, cause]: FindingDetails): Finding {
  return { severity, rule, path: formatPath(pathSegments), pathSegments, message, ...(cause && { cause }) };
}

const SEVERITY_ORDER: Record<Severity, number> = { error: 0, warning: 1, note: 2 };

/** The severity of what only KEDA supports, by the controller that scales the object. */
const UNSUPPORTED_SEVERITY = { "keda-ts": "error", unknown: "warning", keda: undefined } as const;

export type ActiveController = keyof typeof UNSUPPORTED_SEVERITY;

/** Runs checks and returns their findings: errors first, and otherwise in the order of reporting. */
export function collectFindings(
  check: (report: FindingReporter) => void,
  activeController: ActiveController = "keda-ts",
): Finding[] {
  const findings: Finding[] = [];
  check((outcome, ...details) => {
    const severity = outcome === "unsupported" ? UNSUPPORTED_SEVERITY[activeController] : outcome;
    if (severity) findings.push(createFinding(severity, ...details));
  });
  return findings.sort((a, b) => SEVERITY_ORDER[a.severity] - SEVERITY_ORDER[b.severity]);
}

export function isError({ severity }: { severity: Severity }): boolean {
  return severity === "error";
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function getValueAtPath(root: unknown, pathSegments: FieldPath): unknown {
  return pathSegments.reduce<unknown>((value, segment) => {
    const hasSegment = typeof value === "object" && value !== null && Object.hasOwn(value, segment);
    return hasSegment ? (value as Record<string | number, unknown>)[segment] : undefined;
  }, root);
}
