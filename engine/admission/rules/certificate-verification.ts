// Warns of a trigger that works on KEDA with any server certificate, and here only with one that can be verified.
import type { Trigger } from "../../api/common.ts";
import type { AuthenticationSpec } from "../../api/trigger-authentication.ts";
import { listParameters } from "../../credentials/providers/registry.ts";
import { findTrigger } from "../../triggers/registry.ts";
import type { FindingReporter } from "../finding.ts";

const ADVICE = 'set unsafeSsl to "false" if it does, or to "true" to accept any certificate';

export function checkCertificateVerification(
  trigger: Trigger,
  spec: AuthenticationSpec,
  report: FindingReporter,
): void {
  const definition = findTrigger(trigger.type);
  if (!definition?.describeStricterTls || trigger.metadata.unsafeSsl) return;
  const warning = definition.describeStricterTls(trigger, listParameters(spec) ?? [], spec.podIdentity?.provider);
  if (warning) report("warning", "certificate-verification", ["authenticationRef", "name"], `${warning}; ${ADVICE}`);
}
