// KEDA's shared HTTP authentication parameters. clients/http-auth.ts applies them.
import type { Values } from "../definition.ts";
import { param } from "./param.ts";
import { type SharedValidationContext, tlsParameters } from "./tls-parameters.ts";
import { defineParameterType, splitList } from "./types.ts";

/** The parameters that each mode requires. */
const MODES = {
  bearer: ["bearerToken"],
  basic: ["username"],
  tls: ["cert", "key"],
  custom: ["customAuthHeader", "customAuthValue"],
  apiKey: ["apiKey"],
  oauth: ["oauthTokenURI", "clientID"],
} as const;

export type AuthMode = keyof typeof MODES;

const modeList = defineParameterType(`a list of ${Object.keys(MODES).join(", ")}`, (input) => {
  const modes = splitList(input);
  return modes.every((mode): mode is AuthMode => Object.hasOwn(MODES, mode)) ? modes : undefined;
});

/** The parameters that only this mode uses. */
const MODE_PARAMETERS = {
  bearer: ["bearerToken"],
  basic: ["username", "password"],
  tls: ["cert", "key"],
  custom: ["customAuthHeader", "customAuthValue"],
  apiKey: ["apiKey", "method", "keyParamName"],
  oauth: ["clientSecret"],
} as const satisfies Record<AuthMode, readonly string[]>;

const queryString = defineParameterType("a query string such as a=1&b=2", (input) => {
  const parameters = new URLSearchParams(input);
  return Object.fromEntries([...parameters.keys()].map((name) => [name, parameters.getAll(name)]));
});

const from = ["metadata", "auth"] as const;

/** The parameters that a TriggerAuthentication's `oauth2` supplies. */
export const oauth2Parameters = {
  oauthTokenURI: param.auth("The OAuth2 token endpoint, for the client credentials flow."),
  clientID: param.auth("The OAuth2 client."),
  clientSecret: param.secret("The OAuth2 client's secret."),
  scopes: param.list("The OAuth2 scopes to request.", { from: ["auth"], aliases: ["scope"] }),
  endpointParams: param.custom(queryString, "More parameters for the token endpoint.", { from: ["auth"] }),
} as const;

export const httpAuthParameters = {
  authModes: param.custom(modeList, "Credentials are sent only for these modes.", { from, aliases: ["authMode"] }),
  bearerToken: param.secret("For `bearer`.", { aliases: ["token"] }),
  username: param.auth("For `basic`."),
  password: param.secret("For `basic`."),
  customAuthHeader: param.auth("For `custom`: the header's name."),
  customAuthValue: param.secret("For `custom`: the header's value."),
  apiKey: param.secret("For `apiKey`.", { from }),
  method: param.enum(["header", "query"], "For `apiKey`: where it is sent.", { from, default: "header" }),
  keyParamName: param.string("For `apiKey`: its name, instead of `X-API-KEY` or `api_key`.", { from }),
  ...oauth2Parameters,
  ...tlsParameters,
} as const;

export type OAuth2Values = Values<typeof oauth2Parameters>;
export type HttpAuthValues = Values<typeof httpAuthParameters>;

export function checkHttpAuth(
  { authModes }: Partial<HttpAuthValues>,
  validation: SharedValidationContext<keyof HttpAuthValues>,
): void {
  const { trigger, isSetOrUnresolved, markUnused, report } = validation;
  const key = "authMode" in trigger.metadata ? "authMode" : "authModes";
  const conflicts = [...new Set(authModes)].filter((mode) => ["bearer", "basic", "oauth"].includes(mode));
  if (conflicts.length > 1)
    report("error", key, `${conflicts.join(" and ")} each set the Authorization header: keep one`);
  for (const mode of authModes ?? []) {
    const missing = MODES[mode].filter((name) => !isSetOrUnresolved(name));
    if (missing.length > 0) report("error", key, `${mode} needs ${missing.join(" and ")} from a TriggerAuthentication`);
  }
  if (!authModes && isSetOrUnresolved("authModes")) return;
  for (const [mode, names] of Object.entries(MODE_PARAMETERS)) {
    const isUsed = authModes?.includes(mode as AuthMode) || (mode === "tls" && isSetOrUnresolved("ca"));
    if (!isUsed) markUnused(names, `add ${mode} to ${key}`);
  }
}
