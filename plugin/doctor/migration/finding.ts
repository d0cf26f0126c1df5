export interface MigrationFinding {
  severity: "blocker" | "warning";
  /** A rule id of lint, or one of the migration checks. */
  rule: string;
  /** Unset for a finding about the whole cluster. */
  namespace?: string;
  /** As KIND/NAME. */
  object?: string;
  message: string;
  remedy?: string;
  /** The chart value that resolves the finding. */
  chartValue?: string;
}

export function isBlocker({ severity }: MigrationFinding): boolean {
  return severity === "blocker";
}

/** A check that could not run must not pass. */
export function createForbiddenFinding(action: string): MigrationFinding {
  return {
    severity: "blocker",
    rule: "forbidden",
    message: `you may not ${action}`,
    remedy: "run this as a cluster administrator",
  };
}
