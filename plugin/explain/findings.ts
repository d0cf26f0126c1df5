import { type Finding, isError } from "../../engine/admission/finding.ts";
import type { Report } from "../../engine/explain/report.ts";
import { getTriggerIndex } from "../../engine/scaling/trigger-config.ts";

/** Omits the errors that the report already shows, and all errors for an object that KEDA scales. */
export function withFindings(report: Report, findings: Finding[], runsOnKeda = false): Report {
  const errors = findings.filter(isError);
  const isShown = (finding: Finding): boolean => {
    const index = getTriggerIndex(finding);
    if (errors.find((error) => getTriggerIndex(error) === index) !== finding) return false;
    if (index === undefined) return report.steps.some(({ kind }) => kind === "fault");
    return Boolean(report.triggers[index]?.error);
  };
  const remaining = findings.filter((finding) => finding.severity !== "error" || !(runsOnKeda || isShown(finding)));
  return {
    ...report,
    findings: [...remaining.map(({ severity, path, message }) => ({ severity, path, message })), ...report.findings],
  };
}
