/** error: can never work. warning: works, probably not as intended. note: advice. */
export type Severity = "error" | "warning" | "note";

/** What a check reports. `unsupported`: KEDA supports it and keda-ts does not, so its severity depends on who scales. */
export type CheckOutcome = Severity | "unsupported";

/** The first problem that prevents keda-ts from running the configuration. */
export function findBlockingProblem<T extends { severity: CheckOutcome }>(problems: readonly T[]): T | undefined {
  return problems.find(({ severity }) => severity === "error" || severity === "unsupported");
}
