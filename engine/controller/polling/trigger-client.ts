// Reads one trigger, and reopens its session when its credentials change.

import type { Trigger } from "../../api/common.ts";
import { getAuthenticationKey, type ScalableObject } from "../../api/scalable.ts";
import type { PodSpec } from "../../api/workloads.ts";
import type { SecretReader } from "../../kube/secret-reader.ts";
import type { PollResult } from "../../scaling/decision.ts";
import type { TriggerConfig } from "../../scaling/trigger-config.ts";
import type { MetricSpec, Scaler } from "../../triggers/definition.ts";
import type { InFlightResult } from "../../triggers/in-flight.ts";
import { openTrigger } from "../../triggers/open-trigger.ts";
import type { TriggerSession } from "../../triggers/session.ts";
import { runInNamespace } from "../../util/read-context.ts";
import type { ControllerContext } from "../context.ts";
import { HttpRequestRecorder } from "../telemetry/http-metrics.ts";
import type { ReferenceHistory } from "./reference-history.ts";

export type CompletedPollResult = NonNullable<PollResult>;

export interface MetricReader {
  /** Never rejects. */
  read(): Promise<CompletedPollResult>;
  /** Never rejects. Undefined if the trigger cannot show work in flight. */
  readInFlight?(): Promise<InFlightResult | undefined>;
  watchForChange?: Scaler["watchForChange"];
  readonly isWatchExhaustive?: boolean;
  readonly endpoint?: string;
  /** The metric with credentials resolved, which can differ from the manifest's. */
  readonly metric?: MetricSpec;
  /** Call when the object with cache key `key` changes (undefined: any). Resolves to true if the credentials did. */
  refresh?(key: string | undefined): Promise<boolean> | undefined;
  close?(): void;
}

/** The current state of the object that has the trigger. */
export interface TriggerHost {
  readonly context: ControllerContext;
  readonly object: ScalableObject;
  readonly podSpec: PodSpec | undefined;
  readonly secrets: SecretReader;
  readonly referenceHistory: ReferenceHistory;
  isMeasuringRates(): boolean;
}

// Vault sends no event when a value rotates, so a failing trigger resolves its credentials at this interval.
const FAILING_RESOLVE_INTERVAL_MS = 30_000;

export class TriggerClient implements MetricReader {
  metric: MetricSpec | undefined;
  #session: TriggerSession | undefined;
  #error = "";
  /** Appended to errors, so that an authentication failure names the missing password's Secret. */
  #missingReferences: string[] = [];
  #fingerprint: string | undefined;
  #dependsOn: readonly string[] | undefined;
  #resolvedAt = 0;
  #refreshAt = 0;
  #resolving: Promise<boolean> | undefined;
  #isClosed = false;
  readonly #httpRequests = new HttpRequestRecorder(() => {
    const { namespace = "", name } = this.host.object.metadata;
    const { type, variable = "", metricName } = this.config;
    return { namespace, scaled_resource: name, scaler: type, trigger_name: variable, metric_name: metricName };
  });

  constructor(
    private readonly host: TriggerHost,
    private readonly trigger: Trigger,
    private readonly config: TriggerConfig,
    private readonly pollingMs: number,
    private readonly requestPoll: () => void,
  ) {}

  get endpoint(): string | undefined {
    return this.#session?.endpoint;
  }

  /** False for credentials that expire, because only a read resolves them again. */
  get isWatchExhaustive(): boolean {
    return this.#refreshAt === Number.POSITIVE_INFINITY && this.#session?.isWatchExhaustive === true;
  }

  async read(): Promise<CompletedPollResult> {
    if (this.#resolving) await this.#resolving;
    else if (!this.#session || Date.now() >= this.#refreshAt) await this.#resolve();
    const session = this.#session;
    if (!session) return { ok: false, at: Date.now(), error: this.#error };
    const result = await runInNamespace(this.#namespace, () => this.#httpRequests.recordDuring(() => session.read()));
    // The session was closed during the read: the result is invalid, and the read may have reconnected.
    if (session !== this.#session) {
      session.close();
      return this.#isClosed ? result : this.read();
    }
    if (result.ok) return this.#applyResolvedTarget(result);
    this.#refreshAt = Math.min(this.#refreshAt, this.#resolvedAt + FAILING_RESOLVE_INTERVAL_MS);
    return { ...result, error: this.#appendMissingReferences(result.error) };
  }

  async readInFlight(): Promise<InFlightResult | undefined> {
    const { annotations = {} } = this.host.object.metadata;
    return runInNamespace(this.#namespace, () => this.#session?.readInFlight(annotations));
  }

  watchForChange(onChange: () => void): (() => void) | undefined {
    return this.#session?.watchForChange(onChange);
  }

  refresh(key: string | undefined): Promise<boolean> | undefined {
    const ref = this.trigger.authenticationRef;
    const isAffected =
      key === undefined ||
      this.#resolving !== undefined ||
      this.#dependsOn?.includes(key) ||
      (ref && key === getAuthenticationKey(ref.kind, this.host.object.metadata.namespace, ref.name));
    return isAffected && (this.#dependsOn || this.#resolving) ? this.#resolve() : undefined;
  }

  close(): void {
    this.#isClosed = true;
    this.#httpRequests.close();
    this.#session?.close();
    this.#session = undefined;
  }

  get #namespace(): string {
    return this.host.object.metadata.namespace ?? "";
  }

  #appendMissingReferences(error: string): string {
    const unreported = this.#missingReferences.filter((reason) => !error.includes(reason));
    return unreported.length > 0 ? `${error} (${unreported.join("; ")})` : error;
  }

  /** A target or activation value that comes from a variable or a Secret overrides what the manifest implied. */
  #applyResolvedTarget(result: CompletedPollResult & { ok: true }): CompletedPollResult {
    const { metric } = this;
    const configured = this.config.metric;
    if (!metric || (metric.target === configured?.target && metric.activation === configured.activation)) {
      return result;
    }
    const active = result.value > metric.activation;
    const reason = `${result.value} ${active ? ">" : "≤"} ${metric.activation}`;
    return { ...result, target: result.target ?? metric.target, activity: result.activity ?? { active, reason } };
  }

  /** Serializes resolutions, so that an older result never replaces a newer one. */
  #resolve(): Promise<boolean> {
    const resolving = (this.#resolving ?? Promise.resolve())
      .then(() => runInNamespace(this.#namespace, () => this.#resolveNow()))
      .finally(() => {
        if (this.#resolving === resolving) this.#resolving = undefined;
      });
    this.#resolving = resolving;
    return resolving;
  }

  async #resolveNow(): Promise<boolean> {
    const { object, podSpec, context, secrets, referenceHistory } = this.host;
    const { informers, policy } = context;
    const { resolved, error, session, metric } = await openTrigger(object, this.trigger, {
      sources: {
        secrets,
        getAuthentication: informers.getAuthentication.bind(informers),
        kube: informers.kube,
        policy,
      },
      podSpec,
      previouslyResolved: referenceHistory.getResolved(),
      pollingIntervalMs: this.pollingMs,
      requestPoll: this.requestPoll,
      getOwnerAnnotations: () => this.host.object.metadata.annotations,
      isMeasuringRates: () => this.host.isMeasuringRates(),
    });
    if (this.#isClosed) return false;
    referenceHistory.record(this.config.index, resolved);
    this.#dependsOn = resolved.dependsOn;
    this.#resolvedAt = Date.now();
    this.#refreshAt = resolved.refreshAt ?? Number.POSITIVE_INFINITY;
    const fingerprint = JSON.stringify(resolved.error ?? resolved.credentials);
    if (fingerprint === this.#fingerprint) return false;
    this.#fingerprint = fingerprint;
    this.#session?.close();
    this.#session = session;
    this.#missingReferences = [...new Set(Object.values(resolved.credentials.missing ?? {}))];
    this.#error = error ? this.#appendMissingReferences(error) : "";
    if (session) this.metric = metric;
    return true;
  }
}
