// What the clouds' secret managers share: the identity allow-list, the cache, and failure of an unreadable secret.
import type { PodIdentity } from "../../api/trigger-authentication.ts";
import { TriggerError } from "../../util/errors.ts";
import { ExpiringCache, type ExpiringValue } from "../../util/expiring-cache.ts";
import { CloudCredentials } from "../cloud/credentials.ts";
import { type LookupResult, traceLookup } from "../lookup.ts";
import { assertIdentityAllowed } from "../policy.ts";
import type { ValidationRule } from "../provider.ts";
import type { Resolution } from "../resolution.ts";
import { podIdentityProvider } from "./pod-identity.ts";

type ManagerConfig = { podIdentity?: PodIdentity; credentials?: object };
export type SecretReference = { valueFrom: { secretKeyRef: { name: string; key: string } } };

/** Each read is billed. A value stays valid for `MAX_AGE_MS` only while the service is unavailable. */
const REFRESH_MS = 300_000;
const MAX_AGE_MS = 3_600_000;
const REJECTION_REFRESH_MS = 30_000;
/** One read may load an SDK, and request a token before the secret. */
const TIMEOUT_FACTOR = 5;

const cache = new ExpiringCache<string | TriggerError>();

export function usesPodIdentity({ podIdentity }: ManagerConfig): boolean {
  return (podIdentity?.provider ?? "none") !== "none";
}

export function validateManagerLogin(
  config: ManagerConfig,
  provider: PodIdentity["provider"],
  isNamespaced: boolean,
): ValidationRule[] {
  const { podIdentity, credentials } = config;
  if (!podIdentity || !usesPodIdentity(config))
    return [[!credentials, "credentials", `set credentials, or podIdentity.provider: ${provider}`]];
  if (podIdentity.provider !== provider) return [[true, "podIdentity", `podIdentity.provider must be ${provider}`]];
  const identityRules = (podIdentityProvider.validate?.(podIdentity, isNamespaced) ?? []).map(
    ([isViolated, , ...rest]): ValidationRule => [isViolated, "podIdentity", ...rest],
  );
  return [...identityRules, [credentials, "credentials", "credentials is ignored because of podIdentity", "warning"]];
}

/** Undefined without `podIdentity`. The allow-list is checked here, because a cached secret needs no token. */
export function getManagerIdentity(
  config: ManagerConfig,
  { request, sources }: Resolution,
): CloudCredentials | undefined {
  if (!config.podIdentity || !usesPodIdentity(config)) return undefined;
  assertIdentityAllowed(config.podIdentity, request.namespace, sources.policy);
  return new CloudCredentials(config.podIdentity, request.namespace, sources.policy);
}

/** Reads the Secret key at `credentials.<field>`. */
export async function readLoginSecret(
  field: string,
  reference: SecretReference | undefined,
  { reader }: Resolution,
  namespace: string,
): Promise<string> {
  const result = await reader.getKey("Secret", namespace, reference?.valueFrom.secretKeyRef ?? { name: "", key: "" });
  if ("value" in result) return result.value.trim();
  throw new TriggerError("not-found", `credentials.${field} of the secret manager is missing: ${result.missing}`);
}

export interface ManagedSecret {
  parameter: string;
  /** For errors: "AWS Secrets Manager secret shop/mq". */
  label: string;
  /** Everything that `read` depends on, including the credentials. */
  cacheKey: unknown;
  read(signal: AbortSignal): Promise<string>;
  /** Selects a part of the secret. */
  extract?(text: string): string;
}

/** A rejection replaces the cached value, so a deleted secret or a revoked permission is not masked. */
async function loadSecret(secret: ManagedSecret, signal: AbortSignal): Promise<ExpiringValue<string | TriggerError>> {
  try {
    const value = await secret.read(signal);
    return { value, refreshAt: Date.now() + REFRESH_MS, expiresAt: Date.now() + MAX_AGE_MS };
  } catch (error) {
    if (!(error instanceof TriggerError) || error.retryable) throw error;
    return { value: error, refreshAt: Date.now() + REJECTION_REFRESH_MS, expiresAt: Date.now() };
  }
}

async function resolveSecret(secret: ManagedSecret, resolution: Resolution): Promise<LookupResult> {
  const { parameter, label, cacheKey, extract = (text) => text } = secret;
  const readCached = (signal: AbortSignal): ReturnType<typeof loadSecret> =>
    cache.get([label, cacheKey], signal, (shared) => loadSecret(secret, shared));
  try {
    const { value, refreshAt } = await resolution.callService("the secret manager", readCached, TIMEOUT_FACTOR);
    if (typeof value !== "string") throw value;
    resolution.scheduleRefresh(refreshAt);
    const text = extract(value);
    return text.trim() ? { value: text } : { missing: `${label} is empty` };
  } catch (error) {
    const cause = error instanceof TriggerError ? error : new TriggerError("unavailable", "unexpected error");
    const advice = cause.remediation ? `; ${cause.remediation}` : "";
    throw new TriggerError(cause.code, `${parameter} cannot be read from ${label}: ${cause.message}${advice}`, cause);
  }
}

/** Skips the secrets whose parameter the trigger type does not read. */
export async function resolveManagedSecrets(secrets: ManagedSecret[], resolution: Resolution): Promise<void> {
  const used = secrets.filter(({ parameter }) => resolution.request.authParameters.includes(parameter));
  const results = await Promise.all(used.map((secret) => resolveSecret(secret, resolution)));
  for (const [index, { parameter, label }] of used.entries())
    resolution.trace.auth.set(parameter, traceLookup(label, results[index] as LookupResult));
}
