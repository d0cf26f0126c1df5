import { TriggerError, type TriggerErrorCode } from "../util/errors.ts";

/** `description` follows the endpoint in the message. */
export type ErrorRule = [pattern: RegExp, code: TriggerErrorCode, description: string, remediation?: string];

/** Applies the first rule that matches a server's or library's error text, which may contain secrets and is not shown. */
export function matchErrorRule(endpoint: string, rules: readonly ErrorRule[], text: string): TriggerError | undefined {
  const [, code, description, remediation] = rules.find(([pattern]) => pattern.test(text)) ?? [];
  return code && new TriggerError(code, `${endpoint} ${description}`, { remediation });
}
