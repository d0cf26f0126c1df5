// Parameters and checks that the database and search trigger types share.
import { parseAddress } from "../../net/address.ts";
import { parseHost, parsePort } from "../../net/host.ts";
import type { TlsValues } from "../../net/tls.ts";
import { pickTlsValues } from "../../net/tls.ts";
import { TriggerError } from "../../util/errors.ts";
import { compileJsonPath, UnsupportedPathError } from "../clients/gjson.ts";
import { param } from "./param.ts";
import { certificateParameters } from "./sql-parameters.ts";
import { checkTls, type SharedValidationContext } from "./tls-parameters.ts";
import { defineParameterType, type ParameterType } from "./types.ts";

export const hostType: ParameterType<string> = defineParameterType(
  "a host name or IP address, with no scheme or port",
  parseHost,
);
export const portType: ParameterType<number> = defineParameterType("a port from 1 to 65535", parsePort);

export const serverType: ParameterType<{ host: string; port?: number }> = defineParameterType(
  "a host name or IP address, with an optional port",
  (input) => {
    const host = parseHost(input);
    return host ? { host } : parseAddress(input);
  },
);

export function parseJsonObject(input: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(input);
    return value && typeof value === "object" && !Array.isArray(value) ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}

/** Keeps the text, because parsing rounds large integers. */
export const jsonObjectText: ParameterType<string> = defineParameterType("a JSON object", (input) =>
  parseJsonObject(input) ? input : undefined,
);

export const tlsSwitchParameters = {
  tls: param.enum(["enable", "disable"], "Whether to use TLS.", { from: ["auth"], default: "disable" }),
  ...certificateParameters,
} as const;

export function checkTlsSwitch(
  tls: string | undefined,
  validation: SharedValidationContext<"cert" | "key" | "keyPassword">,
): void {
  if (tls === "enable") checkTls(validation);
  if (tls === "disable") validation.markUnused(["cert", "key", "keyPassword"], "tls is not enable");
}

export function getSwitchedTls(values: TlsValues & { tls: string }): TlsValues | undefined {
  return values.tls === "enable" ? pickTlsValues(values) : undefined;
}

export function checkValueLocation(path: string | undefined, { report }: SharedValidationContext<never>): void {
  try {
    if (path) compileJsonPath(path);
  } catch (error) {
    if (!(error instanceof TriggerError)) throw error;
    const outcome = error instanceof UnsupportedPathError ? "unsupported" : "error";
    report(outcome, "valueLocation", `valueLocation ${error.message}`);
  }
}

/** Reports an error unless `connectionString` or `host` may be set. `connectionString` replaces `parts`. */
export function checkServerAddress<Name extends string>(
  validation: SharedValidationContext<"connectionString" | "host" | Name>,
  parts: readonly Name[],
): void {
  const { trigger, isSet, isSetOrUnresolved, markUnused, report } = validation;
  if (!isSetOrUnresolved("connectionString") && !isSetOrUnresolved("host"))
    report("error", "host", "set connectionStringFromEnv or connectionString, or else host");
  if (isSet("connectionString") || trigger.metadata.connectionStringFromEnv)
    markUnused(["host", ...parts], "connectionString replaces it");
}
