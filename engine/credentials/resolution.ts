import type { Trigger } from "../api/common.ts";
import type { PodIdentity, TriggerAuthentication } from "../api/trigger-authentication.ts";
import type { PodSpec } from "../api/workloads.ts";
import type { KubeClient } from "../kube/client.ts";
import type { SecretReader } from "../kube/secret-reader.ts";
import { TriggerError } from "../util/errors.ts";
import { runWithTimeout } from "../util/timing.ts";
import { type ReferenceTrace, TrackingSecretReader } from "./lookup.ts";
import type { CredentialPolicy } from "./policy.ts";

export interface CredentialRequest {
  /** The namespace of the ScaledObject or ScaledJob. */
  namespace: string;
  trigger: Trigger;
  podSpec?: PodSpec;
  /** `envSourceContainerName`. */
  containerName?: string;
  /** The names and aliases of the parameters that the trigger type reads from a TriggerAuthentication. */
  authParameters: string[];
  /** The `podIdentity` providers that the trigger type supports. */
  identities?: readonly PodIdentity["provider"][];
  /** Set if the trigger type uses an identity only where this parameter has this value. */
  identityCondition?: { parameter: string; value: string };
  /** Returns an error message for a provider that must not be ignored. */
  describeUnsupportedIdentity?(type: string, provider: string): string | undefined;
}

export interface CredentialSources {
  secrets: SecretReader;
  /** `namespace` is ignored for a ClusterTriggerAuthentication. */
  getAuthentication(
    kind: TriggerAuthentication["kind"],
    namespace: string,
    name: string,
  ): TriggerAuthentication | undefined | Promise<TriggerAuthentication | undefined>;
  kube?: KubeClient;
  policy: CredentialPolicy;
}

/** The inputs and accumulated results of resolving one trigger's credentials. */
export class Resolution {
  readonly trace: ReferenceTrace = { auth: new Map(), env: new Map() };
  readonly reader: TrackingSecretReader;
  identity: PodIdentity | undefined;
  refreshAt: number | undefined;

  constructor(
    readonly request: CredentialRequest,
    readonly sources: CredentialSources,
  ) {
    this.reader = new TrackingSecretReader(sources.secrets);
  }

  setValue(parameter: string, value: string): void {
    this.trace.auth.set(parameter, { result: { value }, lookups: [] });
  }

  scheduleRefresh(time: number): void {
    this.refreshAt = Math.min(time, this.refreshAt ?? time);
  }

  /** `requestCount` multiplies the timeout, for a call that sends requests in sequence. */
  callService<T>(serviceName: string, call: (signal: AbortSignal) => Promise<T>, requestCount = 1): Promise<T> {
    const timeoutMs = this.sources.policy.timeoutMs * requestCount;
    return runWithTimeout(timeoutMs, call, () => {
      throw new TriggerError("timeout", `request to ${serviceName} timed out after ${timeoutMs / 1000}s`);
    });
  }
}
