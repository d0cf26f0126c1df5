// The interface of a TriggerAuthentication provider. providers/registry.ts lists the implementations.
import type { AuthenticationSpec } from "../api/trigger-authentication.ts";
import type { CheckOutcome } from "../util/severity.ts";
import type { Resolution } from "./resolution.ts";

/** `key` is a property of the provider's field, or empty for the field itself. `severity` defaults to `error`. */
export type ValidationRule = [isViolated: unknown, key: string, message: string, severity?: CheckOutcome];

type ProviderField = keyof AuthenticationSpec;

export interface AuthProvider<F extends ProviderField = ProviderField, Config = NonNullable<AuthenticationSpec[F]>> {
  field: F;
  doc: string;
  /** A namespaced object may never use the controller's own tokens or files. */
  validate?(config: Config, isNamespaced: boolean): ValidationRule[];
  /** Undefined if the spec does not name the parameters that it supplies. */
  listParameters(config: Config): { parameter: string }[] | undefined;
  /** Describes a credential that comes from this process's environment, files or API permissions. */
  describeLocalCredential?(config: Config): string | undefined;
  /** Unset if keda-ts does not support the provider. `namespace` has the Secrets, ConfigMaps and ServiceAccounts. */
  resolve?(config: Config, resolution: Resolution, namespace: string): Promise<void>;
}

export const CLUSTER_KIND_HINT = "or use a ClusterTriggerAuthentication";
