// Resolves the values that a trigger reads from its container and its TriggerAuthentication.
import type { AuthenticationSpec } from "../api/trigger-authentication.ts";
import { TriggerError } from "../util/errors.ts";
import { findBlockingProblem } from "../util/severity.ts";
import { formatNotFound } from "./lookup.ts";
import { resolveContainerVariable } from "./providers/env.ts";
import { getConfiguredProviders, validateAuthentication } from "./providers/registry.ts";
import type { Resolution } from "./resolution.ts";

/** Returns the validated spec, which is empty if the trigger has no `authenticationRef` or the object is missing. */
async function loadAuthentication({ request, sources, trace }: Resolution): Promise<AuthenticationSpec> {
  const { name, kind: configuredKind } = request.trigger.authenticationRef ?? {};
  if (!name) return {};
  const kind = configuredKind || "TriggerAuthentication";
  const namespace = kind === "TriggerAuthentication" ? request.namespace : undefined;
  const object = await sources.getAuthentication(kind, request.namespace, name);
  const missing = object ? undefined : formatNotFound(kind, namespace, name);
  trace.authentication = { target: `${kind}/${request.namespace}/${name}`, missing };
  const spec = object?.spec ?? {};
  const label = `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
  const problem = findBlockingProblem(validateAuthentication(spec, kind));
  if (problem) throw new TriggerError("invalid-config", `${label}: ${problem.message}`);
  for (const provider of sources.policy.denyLocalCredentials ? getConfiguredProviders(spec) : []) {
    const credential = provider.describeLocalCredential?.(spec[provider.field]);
    const message = `${label} would send ${credential} to an address in the manifest`;
    if (credential) throw new TriggerError("policy", `${message}: pass --allow-identity to permit it`);
  }
  return spec;
}

/** Records the results in `resolution`. A missing value is traced, and does not throw. */
export async function runProviders(resolution: Resolution): Promise<void> {
  const { namespace, trigger, containerName } = resolution.request;
  for (const [key, configured] of Object.entries(trigger.metadata)) {
    const name = key.endsWith("FromEnv") && configured.trim();
    if (!name) continue;
    const { result, lookups } = await resolveContainerVariable(name, containerName, resolution);
    if ("missing" in result && result.isFatal)
      throw new TriggerError("not-found", `${key} cannot be read: ${result.missing}`);
    resolution.trace.env.set(name, { result, lookups });
  }
  // `podIdentity` always runs, because trigger parameters can imply one. `filePath` replaces every other provider.
  const { filePath, podIdentity = { provider: "none" }, ...others } = await loadAuthentication(resolution);
  const spec: AuthenticationSpec = { ...(filePath ? { filePath } : others), podIdentity };
  const isClusterScoped = trigger.authenticationRef?.kind === "ClusterTriggerAuthentication";
  const dataNamespace = isClusterScoped ? resolution.sources.policy.clusterObjectNamespace : namespace;
  for (const provider of getConfiguredProviders(spec)) {
    await provider.resolve?.(spec[provider.field], resolution, dataNamespace);
  }
}
