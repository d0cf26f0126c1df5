import type { TracedValue } from "../credentials/lookup.ts";
import { type CredentialRequest, type CredentialSources, Resolution } from "../credentials/resolution.ts";
import { runProviders } from "../credentials/resolve.ts";
import { TriggerError } from "../util/errors.ts";
import { RETRY_MS } from "../util/expiring-cache.ts";
import { getErrorMessage } from "../util/messages.ts";
import { type Credentials, getSources } from "./parse.ts";
import { checkReferences, type ReferenceCheck } from "./reference-check.ts";
import { describeUnsupportedIdentity, findTrigger } from "./registry.ts";

export interface ResolvedCredentials extends ReferenceCheck {
  credentials: Credentials;
  /** The `SecretCache` keys of the Secrets and ConfigMaps that were read. */
  dependsOn: string[];
  /** When to resolve again, even if nothing in the cluster changes. */
  refreshAt?: number;
}

function collectCredentials({ trace, identity, request }: Resolution): Credentials {
  const missing = new Map<string, string>();
  function collectValues(traced: Map<string, TracedValue>, missingPrefix: string): Record<string, string> {
    const values = new Map<string, string>();
    for (const [name, { result, isImplicit }] of traced) {
      if ("value" in result) values.set(name, result.value);
      else if (!isImplicit) missing.set(missingPrefix + name, result.missing);
    }
    return Object.fromEntries(values);
  }
  const [env, auth] = [collectValues(trace.env, "env:"), collectValues(trace.auth, "")];
  const notFound = trace.authentication?.missing;
  if (notFound) for (const name of request.authParameters) missing.set(name, notFound);
  return { auth, env, identity, missing: missing.size > 0 ? Object.fromEntries(missing) : undefined };
}

/** Never rejects. `previouslyResolved` has the `resolvedReferences` of earlier results for the same object. */
export async function resolveCredentials(
  request: Omit<CredentialRequest, "authParameters" | "identities"> & { previouslyResolved?: ReadonlySet<string> },
  sources: CredentialSources,
): Promise<ResolvedCredentials> {
  const { parameters = {}, identities, identityCondition } = findTrigger(request.trigger.type) ?? {};
  const authParameters = Object.entries(parameters).flatMap(([name, parameter]) =>
    getSources(parameter).includes("auth") ? [name, ...(parameter.aliases ?? [])] : [],
  );
  const resolution = new Resolution(
    { ...request, authParameters, identities, identityCondition, describeUnsupportedIdentity },
    sources,
  );
  const check = await runProviders(resolution)
    .then(() => checkReferences(request.trigger, resolution.trace, request.previouslyResolved))
    .catch((error: unknown) => {
      resolution.refreshAt = Date.now() + ((error instanceof TriggerError && error.retryAfterMs) || RETRY_MS);
      return { error: getErrorMessage(error) };
    });
  const { reader, refreshAt } = resolution;
  return { ...check, credentials: collectCredentials(resolution), dependsOn: [...reader.dependsOn], refreshAt };
}
