// The declaration of a trigger type. Admission, lint, the controller, explain and the reference docs derive from it.
import type { Trigger } from "../api/common.ts";
import type { PodIdentity } from "../api/trigger-authentication.ts";
import type { CloudCredentials } from "../credentials/cloud/credentials.ts";
import type { KubeClient } from "../kube/client.ts";
import type { SecretReader } from "../kube/secret-reader.ts";
import type { CheckOutcome } from "../util/severity.ts";
import type { InFlightUnavailable, InFlightWork } from "./in-flight.ts";
import type { ParameterType } from "./parameters/types.ts";

/** `env` is the container variable named by the metadata key `<parameter>FromEnv`. */
export type ParameterSource = "metadata" | "env" | "auth";

export interface Parameter<T = unknown> {
  type: ParameterType<T>;
  doc: string;
  /** The sources to look it up in, in order of precedence. Default: metadata only. */
  from?: readonly ParameterSource[];
  required?: boolean;
  default?: string;
  /** Its value is kept out of every message. */
  secret?: boolean;
  /** Whether its absence could make the trigger read other data. Default: true, except for credentials and TLS. */
  selectsSource?: boolean;
  /** Other names that KEDA reads it by. */
  aliases?: readonly string[];
  /** Marks it as deprecated, and names the replacement. */
  deprecated?: string;
  /** Set by `defineTargetParameters`. */
  role?: "target" | "activation";
}

export type Parameters = Record<string, Parameter>;
type ValueOf<P> = P extends Parameter<infer T> ? T : never;

/** The parameters with credentials and variables resolved. */
export type Values<P extends Parameters> = {
  [K in keyof P]: ValueOf<P[K]> | (P[K] extends { required: true } | { default: string } ? never : undefined);
};

/** The parameters that are known without credentials. */
export type ManifestValues<P extends Parameters> = {
  [K in keyof P]: P[K] extends { required: true; from: unknown } ? ValueOf<P[K]> | undefined : Values<P>[K];
};

export interface TriggerProblem {
  severity: CheckOutcome;
  /** The path from the trigger, such as `["metadata", "host"]`. */
  path: string[];
  message: string;
}

/** The settings of the object that contains a trigger. */
export interface OwnerSettings {
  kind: "ScaledObject" | "ScaledJob";
  namespace: string;
  /** Whether the workload is scaled to zero when no trigger is active. */
  scalesToZero: boolean;
  maxReplicas: number;
  hasFallback: boolean;
  hasFormula: boolean;
}

export interface ValidationContext<P extends Parameters> {
  trigger: Trigger;
  owner: OwnerSettings;
  identity?: PodIdentity;
  /** The parameter is set explicitly. */
  isSet(name: keyof P & string): boolean;
  /** The parameter is set, or unresolved credentials may supply it. */
  isSetOrUnresolved(name: keyof P & string): boolean;
  /**
   * Declares that this configuration does not use the parameters, because of `reason`: "authModes lacks basic". An
   * invalid value is then only a warning, and so is a credential that is set, which would never be sent.
   */
  markUnused(names: readonly (keyof P & string)[], reason: string): void;
  /** `location` is a metadata key, or a path from the trigger. */
  report(severity: CheckOutcome, location: string | string[], message: string): void;
}

/** A deprecated spelling found in a trigger. */
export interface Deprecation {
  /** The metadata key that carries it. */
  key: string;
  /** What is deprecated, and the exact replacement. Never quotes free text from the manifest. */
  message: string;
  /** The configured value, which admission appends to `message` unless it may contain a password. */
  value?: string;
  /** Present only where the rewrite keeps the meaning. The engine reads the trigger as if it had been applied. */
  rewrite?: { remove: string[]; set?: Record<string, string>; metricType?: string };
}

/** How a trigger's value maps to replicas. It depends only on the manifest. */
export interface MetricSpec {
  /** KEDA's metric name, without the `s<index>-` prefix and before punctuation is replaced. */
  name: string;
  target: number;
  /** The trigger is active above this value. */
  activation: number;
  /** What is measured, to start a clause: "queue orders", "the cron window". Never contains a secret. */
  description: string;
  /** A plural that follows a number: "messages", "messages/s". Empty for a plain number. */
  unit: string;
  /** A backlog scales without rate limiting. Other metrics may depend on the replicas, so they use the sync period. */
  isBacklog: boolean;
  /** No tolerance applies: the value is a count of replicas. */
  isReplicaCount?: boolean;
  /** Each change of the replica count pauses the consumers, so a wait target changes it seldom. */
  rebalancesOnScale?: boolean;
  /** The poll interval if pollingInterval is not set. Unset: KEDA's interval, and no extra reads. */
  defaultPollIntervalMs?: number;
  /** The rate limit that all triggers on one endpoint share. */
  readsPerSecond?: number;
  /** The fraction of time that one endpoint may spend answering, by the measured latency of reads. */
  queryTimeShare?: number;
  /** The metric is not proportional to the load, so even an `AverageValue` target keeps the HPA's steps. */
  isLatency?: boolean;
  /** Overrides the trigger's `metricType`, for a type whose KEDA scaler ignores that field. */
  fixedMetricType?: "AverageValue" | "Value";
  /** Measured on the workload's pods, not read from a source. */
  resource?: { name: "cpu" | "memory"; container?: string };
}

/** One input of a sample, for explain. */
export interface MetricDetail {
  label: string;
  value: string | number;
}

/** What a backlog's source reports beyond the metric. The wait target derives its rates from it. */
export interface BacklogFlow {
  /** The items that no consumer has received. */
  waiting: number;
  /** The items that a consumer has received and not finished. */
  inFlight?: number;
  /** Cumulative counts, of which only differences matter. They may reset. */
  arrivedTotal?: number;
  completedTotal?: number;
  /** Items per second, where the source reports rates instead of counts. */
  arrivalRate?: number;
  completionRate?: number;
  /** How often the source refreshes these figures, if a read does not. */
  refreshIntervalMs?: number;
}

export interface MetricSample {
  value: number;
  flow?: BacklogFlow;
  /** Overrides the metric's target, for a source that names its own. */
  target?: number;
  /** Set only where activity is not simply `value > activation`. */
  activity?: { active: boolean; reason: string };
  /** More replicas than this cannot help, such as one per partition. */
  replicaCap?: { replicas: number; reason: string };
  details: MetricDetail[];
  /** A warning for the user: "the result is empty, treated as 0". */
  warning?: string;
  /** Why `value` is only a lower bound. Such a sample can raise the replica count, and never lowers it. */
  incomplete?: string;
  /** Why `value` is a substitute: work is waiting and none is delivered. It allows one bounded scale-up step. */
  stalled?: string;
  /** Whether `value` counts work that a consumer has received and not finished. Unset where the source cannot tell. */
  includesInFlight?: boolean;
  /** The source returned no data. */
  empty?: boolean;
  /** The value is constant until this time, so no read is needed before it. */
  changesAt?: number;
}

export interface ScalerContext {
  /** The object that holds the trigger. */
  owner: { kind: "ScaledObject" | "ScaledJob"; namespace: string; name: string };
  /** The trigger's metadata as configured, with each `…FromEnv` key's value resolved. */
  metadata: Record<string, string>;
  /** The controller's cloud identity, if the trigger's `podIdentity` selects it. */
  credentials: CloudCredentials;
  /** KEDA's polling interval, for settings that it counts in polls. `read` may be called more often. */
  pollingIntervalMs: number;
  /** For a request whose trigger sets no timeout of its own. */
  timeoutMs: number;
  allowLinkLocal: boolean;
  /** Absent when probing from a machine with no cluster. */
  kube?: KubeClient;
  /** Has the controller's permissions, so a scaler reads only the owner's namespace. Absent without a cluster. */
  secrets?: SecretReader;
  /** The owner's current annotations, which change without a new scaler. Absent outside the controller. */
  getOwnerAnnotations?(): Record<string, string> | undefined;
  /** Whether `recommend` has recently asked for the owner's rates. Absent outside the controller. */
  isMeasuringRates?(): boolean;
  /** Requests an immediate read, for sources that push. */
  requestPoll(): void;
}

export interface Scaler {
  /** Triggers with an equal endpoint share a rate limit. Never contains a secret. */
  endpoint: string;
  /** How long one read may take, where that differs from the context's timeout. */
  timeoutMs?: number;
  /** Throws a `TriggerError` that names the cause. Never returns 0 for an unknown value. */
  read(signal: AbortSignal): Promise<MetricSample>;
  /**
   * Called only while a scale-down is due, with the ScaledObject's annotations. Throws if the result is unknown, which
   * holds the replica count; returns `unavailable` if it cannot work as configured, which does not.
   */
  readInFlight?(signal: AbortSignal, annotations: Record<string, string>): Promise<InFlightWork | InFlightUnavailable>;
  /**
   * Called after a complete read of 0. Calls `onChange` once, when the value may have changed or the source cannot
   * tell; until then the trigger is read only at KEDA's interval. Returns a function that cancels the watch, or
   * undefined if it does not watch.
   */
  watchForChange?(onChange: () => void): (() => void) | undefined;
  /** A watch sends the same request as a read, so a watched trigger at zero replicas needs no regular read. */
  readonly isWatchExhaustive?: boolean;
  close(): void;
}

export interface TriggerDefinition<P extends Parameters = Parameters> {
  type: string;
  doc: string;
  /** The `scaler` label of KEDA's Prometheus metrics, such as `rabbitMQScaler`. */
  scalerName: string;
  parameters: P;
  /** A valid configuration, for the docs. `auth` has the parameters that a TriggerAuthentication supplies. */
  example: Pick<Trigger, "metadata" | "metricType"> & { auth?: Record<string, string> };
  /** The pod identity providers that it can use. */
  identities?: readonly PodIdentity["provider"][];
  /** Set if a pod identity is used only where this parameter, from the metadata or the authentication, has this value. */
  identityCondition?: { parameter: string; value: string };
  /** Metadata keys beyond `parameters` are passed on to the source, so none is unknown. */
  openMetadata?: boolean;
  /** Every metadata key with this prefix is known. The scaler reads them from its context's `metadata`. */
  keyPrefix?: string;
  /** Every `key` for which `getDeprecations` can return a `rewrite`. The mutating webhook is called only for these. */
  rewrittenKeys?: readonly string[];
  getDeprecations?(trigger: Trigger): Deprecation[];
  /** Rules that span parameters. A value that is absent, malformed or not yet known is undefined. */
  validate?(values: Partial<Values<P>>, validation: ValidationContext<P>): void;
  /**
   * Returns a warning if a read may verify the server's certificate where KEDA does not. `authNames` and `provider` are
   * the parameters and the pod identity of the TriggerAuthentication. Not called if the trigger sets `unsafeSsl`.
   */
  describeStricterTls?(trigger: Trigger, authNames: readonly string[], provider?: string): string | undefined;
  getMetricSpec(values: ManifestValues<P>, trigger: Trigger, owner: OwnerSettings): MetricSpec;
  /** For a trigger that depends on the time alone. */
  readAt?(values: Values<P>, now: number): MetricSample;
  /** Imports its client here, so that a cluster without this trigger never loads it. Connects only in `read`. */
  createScaler?(values: Values<P>, context: ScalerContext): Promise<Scaler>;
}

/** A definition without the fields that have defaults. */
export interface TriggerDeclaration<P extends Parameters>
  extends Omit<TriggerDefinition<P>, "scalerName" | "getMetricSpec"> {
  /** Default: `type` in camel case, followed by `Scaler`. */
  scalerName?: string;
  /** `target` and `activation` default to those of `defineTargetParameters`, `unit` to none, `isBacklog` to false. */
  getMetricSpec(
    values: ManifestValues<P>,
    trigger: Trigger,
    owner: OwnerSettings,
  ): Pick<MetricSpec, "name" | "description"> & Partial<MetricSpec>;
}

export function defineTrigger<const P extends Parameters>(declaration: TriggerDeclaration<P>): TriggerDefinition {
  const { type, parameters, getMetricSpec } = declaration as unknown as TriggerDeclaration<Parameters>;
  const [target = "", activation = ""] = ["target", "activation"].map((role) =>
    Object.keys(parameters).find((name) => parameters[name]?.role === role),
  );
  return {
    scalerName: `${type.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase())}Scaler`,
    ...(declaration as unknown as TriggerDeclaration<Parameters>),
    getMetricSpec: (values, trigger, owner) => ({
      target: Number(values[target] ?? 0),
      activation: Number(values[activation] ?? 0),
      unit: "",
      isBacklog: false,
      ...getMetricSpec(values, trigger, owner),
    }),
  };
}
