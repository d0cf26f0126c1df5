// Reads one trigger: creates its scaler on first use, applies the read timeout, and redacts secrets from errors.
import { CONNECTIVITY_HINT, classifyNetworkError } from "../net/network-error.ts";
import { TriggerError, type TriggerErrorCode } from "../util/errors.ts";
import { runWithTimeout } from "../util/timing.ts";
import type { MetricSample, Scaler, ScalerContext, TriggerDefinition } from "./definition.ts";
import type { InFlightResult } from "./in-flight.ts";
import type { ParsedTrigger } from "./parse.ts";

export interface ReadFailure {
  error: string;
  code?: TriggerErrorCode;
  remediation?: string;
  retryAfterMs?: number;
}

/** The result of one read, and when it was taken. */
export type ReadResult = { at: number } & (({ ok: true } & MetricSample) | ({ ok: false } & ReadFailure));

/**
 * Replacing a guessable secret would reveal it: password `redis` gives `***.shop.svc`. So only generated tokens are
 * replaced, as a second defense; the first is that a `TriggerError` holds no secret.
 */
function isGeneratedToken(secret: string): boolean {
  return secret.length >= 24 && /\d/.test(secret);
}

export function redactSecrets(message: string, secrets: readonly string[]): string {
  const hidden = secrets.filter(isGeneratedToken).reduce((result, secret) => result.replaceAll(secret, "***"), message);
  return hidden.replace(/:\/\/\S*@/g, "://***@").slice(0, 500);
}

/** The message of any error but a `TriggerError` is dropped, because it may quote any part of a credential. */
export function toFailure(error: unknown, secrets: readonly string[]): ReadFailure {
  const known = error instanceof TriggerError ? error : classifyNetworkError("the source", error);
  if (!known) return { error: `the read failed with an unexpected ${error instanceof Error ? error.name : "value"}` };
  return {
    error: redactSecrets(known.message, secrets),
    code: known.code,
    remediation: known.remediation,
    retryAfterMs: known.retryAfterMs,
  };
}

export class TriggerSession {
  #pendingScaler: Promise<Scaler> | undefined;
  #scaler: Scaler | undefined;

  constructor(
    private readonly definition: TriggerDefinition,
    private readonly parsed: Pick<ParsedTrigger, "values" | "secrets">,
    private readonly context: ScalerContext,
  ) {}

  /** Known once the first read has begun. */
  get endpoint(): string | undefined {
    return this.#scaler?.endpoint;
  }

  get isWatchExhaustive(): boolean {
    return this.#scaler?.isWatchExhaustive ?? false;
  }

  /** Never rejects. */
  async read(): Promise<ReadResult> {
    try {
      const sample =
        this.definition.readAt?.(this.parsed.values, Date.now()) ??
        (await this.#callScaler((scaler, signal) => scaler.read(signal)));
      if (Number.isFinite(sample.value)) return { ok: true, at: Date.now(), ...sample };
      throw new TriggerError("invalid-response", `the source returned ${sample.value}, not a number`);
    } catch (error) {
      return { ok: false, at: Date.now(), ...toFailure(error, this.parsed.secrets) };
    }
  }

  /** Undefined if the type cannot show work in flight. Never rejects. */
  async readInFlight(annotations: Record<string, string>): Promise<InFlightResult | undefined> {
    if (!this.definition.createScaler) return undefined;
    try {
      return await this.#callScaler(async (scaler, signal) => scaler.readInFlight?.(signal, annotations));
    } catch (error) {
      return { error: toFailure(error, this.parsed.secrets).error };
    }
  }

  watchForChange(onChange: () => void): (() => void) | undefined {
    return this.#scaler?.watchForChange?.(onChange);
  }

  close(): void {
    this.#pendingScaler?.then((scaler) => scaler.close()).catch(() => {});
    this.#pendingScaler = this.#scaler = undefined;
  }

  async #callScaler<T>(call: (scaler: Scaler, signal: AbortSignal) => Promise<T>): Promise<T> {
    const scaler = this.#scaler ?? (await this.#createScaler());
    const timeoutMs = scaler.timeoutMs ?? this.context.timeoutMs;
    const throwTimeout = (): never => {
      const message = `${scaler.endpoint} did not respond within ${timeoutMs / 1000}s`;
      throw new TriggerError("timeout", message, { remediation: CONNECTIVITY_HINT });
    };
    return runWithTimeout(timeoutMs, (signal) => call(scaler, signal), throwTimeout);
  }

  async #createScaler(): Promise<Scaler> {
    const { type, createScaler } = this.definition;
    if (!createScaler) throw new TriggerError("invalid-config", `a ${type} trigger has no source to read`);
    this.#pendingScaler ??= createScaler(this.parsed.values, this.context);
    try {
      this.#scaler = await this.#pendingScaler;
      return this.#scaler;
    } catch (error) {
      this.#pendingScaler = undefined;
      throw error;
    }
  }
}
