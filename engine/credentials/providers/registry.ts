import type { AuthenticationSpec, TriggerAuthentication } from "../../api/trigger-authentication.ts";
import type { CheckOutcome } from "../../util/severity.ts";
import type { AuthProvider } from "../provider.ts";
import { awsSecretManagerProvider } from "./aws-secret-manager.ts";
import { azureKeyVaultProvider } from "./azure-key-vault.ts";
import { envProvider } from "./env.ts";
import { fileProvider } from "./file.ts";
import { gcpSecretManagerProvider } from "./gcp-secret-manager.ts";
import { oauth2Provider } from "./oauth2.ts";
import { podIdentityProvider } from "./pod-identity.ts";
import { configMapProvider, secretProvider } from "./secret.ts";
import { serviceAccountTokenProvider } from "./service-account.ts";
import { vaultProvider } from "./vault.ts";

/** In KEDA's order: the last provider that supplies a parameter takes precedence. */
export const AUTH_PROVIDERS: readonly AuthProvider<keyof AuthenticationSpec, unknown>[] = [
  envProvider,
  fileProvider,
  configMapProvider,
  secretProvider,
  vaultProvider,
  azureKeyVaultProvider,
  gcpSecretManagerProvider,
  awsSecretManagerProvider,
  serviceAccountTokenProvider,
  oauth2Provider,
  podIdentityProvider,
];

export function getConfiguredProviders(spec: AuthenticationSpec): typeof AUTH_PROVIDERS {
  return AUTH_PROVIDERS.filter(({ field }) => spec[field]);
}

/** Undefined if a provider supplies parameters that `spec` does not name. */
export function listParameters(spec: AuthenticationSpec): string[] | undefined {
  const entries = getConfiguredProviders(spec).flatMap((provider) => provider.listParameters(spec[provider.field]));
  return entries.every((entry) => entry !== undefined) ? entries.map(({ parameter }) => parameter) : undefined;
}

/** Each `path` is relative to `spec`. Without `kind`, the rules for a namespaced object are skipped. */
export function validateAuthentication(
  spec: AuthenticationSpec,
  kind?: TriggerAuthentication["kind"],
): { severity: CheckOutcome; path: string[]; message: string }[] {
  return getConfiguredProviders(spec).flatMap(({ field, validate }) =>
    (validate?.(spec[field], kind === "TriggerAuthentication") ?? [])
      .filter(([isViolated]) => isViolated)
      .map(([, key, message, severity = "error"]) => ({ severity, path: key ? [field, key] : [field], message })),
  );
}
