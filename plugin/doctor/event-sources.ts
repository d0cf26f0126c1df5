// The CloudEventSources that are invalid, or whose deliveries fail.
import { isError } from "../../engine/admission/finding.ts";
import type { CloudEventSource } from "../../engine/api/cloud-event-source.ts";
import { findCondition } from "../../engine/api/common.ts";
import { sanitizeKedaMessage } from "../../engine/explain/status.ts";
import type { LintFinding } from "../lint/result.ts";
import type { Check } from "./check.ts";
import { createCheck, formatQualifiedName } from "./objects.ts";

/** An invalid spec is only a warning if `isKedaInUse`, because KEDA may accept it. */
export function checkEventSources(sources: CloudEventSource[], findings: LintFinding[], isKedaInUse: boolean): Check[] {
  const blockers = findings.filter((finding) => isError(finding) || finding.rule === "authentication-missing");
  const blockersByName = Map.groupBy(blockers, formatQualifiedName);
  return sources.flatMap((source) => {
    const name = formatQualifiedName({ kind: source.kind, ...source.metadata });
    const causes = blockersByName.get(name)?.map(({ path, message }) => `${path}: ${message}`);
    if (causes)
      return createCheck(isKedaInUse ? "warning" : "error", `keda-ts cannot use ${name}: ${causes.join("; ")}`);
    const active = findCondition(source, "Active");
    if (active?.status !== "False") return [];
    return createCheck("error", `${name} cannot send events: ${sanitizeKedaMessage(active.message ?? active.reason)}`);
  });
}
