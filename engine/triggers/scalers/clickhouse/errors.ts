import { TriggerError, type TriggerErrorCode } from "../../../util/errors.ts";

const SERVER_ERRORS: [numbers: number[], code: TriggerErrorCode, description: string, remediation: string][] = [
  [[192, 193, 194, 516], "unauthenticated", "rejected the user or password", "check username and password"],
  [[164, 497], "forbidden", "denied the query", "grant the user SELECT on its tables"],
  [[60, 81], "not-found", "has no such database or table", "check database and query"],
  [[43, 46, 47, 62], "invalid-config", "rejected the query", "check its syntax, columns and functions"],
  [[115], "invalid-config", "has no such setting", "check the parameters of connectionString"],
  [[201, 202], "rate-limited", "has reached a query quota", "set a longer pollingInterval"],
];

/** The server's message is omitted, because it may quote data. */
export function createServerError(endpoint: string, number: number): TriggerError {
  const [, code = "unavailable", description = "failed", remediation] =
    SERVER_ERRORS.find(([numbers]) => numbers.includes(number)) ?? [];
  return new TriggerError(code, `${endpoint} ${description} (error ${number})`, { remediation });
}
