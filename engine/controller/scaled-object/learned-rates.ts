// Keeps what a wait target has learned in an annotation, so that it survives a restart. The status has no field for it.
import { z } from "zod";
import { ANNOTATIONS } from "../../api/annotations.ts";
import { API, buildApiPath } from "../../api/paths.ts";
import type { ScaledObject } from "../../api/scaled-object.ts";
import { hasStatus } from "../../kube/client.ts";
import type { ScalingConfig } from "../../scaling/config.ts";
import { type Estimates, getLearnedRates, type LearnedRates } from "../../scaling/wait-target/estimates.ts";
import { SERVICE_RATE_METHODS } from "../../scaling/wait-target/service-rate.ts";
import { log } from "../../util/log.ts";
import { getErrorMessage } from "../../util/messages.ts";
import type { ManagedObject } from "../managed-object.ts";
import { WriteCancelledError } from "../write-queue.ts";

const learnedRatesSchema = z.object({
  startupMs: z.number().min(0).max(86_400_000).optional(),
  serviceRates: z.record(
    z.string(),
    z.object({ rate: z.number().min(1e-7).max(1e9), method: z.enum(SERVICE_RATE_METHODS) }),
  ),
});

/** A smaller change of a stored figure is not written. */
const MIN_CHANGE_RATIO = 1.25;
/** The least time between two writes, by what the second one stores. */
const WRITE_INTERVAL_MS = { added: 10_000, changed: 600_000 };

/** Undefined if the annotation is absent or invalid, and then the rates are learned again. */
export function parseLearnedRates({ metadata }: ScaledObject): LearnedRates | undefined {
  const text = metadata.annotations?.[ANNOTATIONS.learnedRates];
  try {
    return text === undefined ? undefined : learnedRatesSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export function compareLearnedRates(
  stored: LearnedRates | undefined,
  current: LearnedRates,
): "added" | "changed" | undefined {
  const pairs = [[stored?.startupMs, current.startupMs]];
  for (const [name, { rate, method }] of Object.entries(current.serviceRates)) {
    const previous = stored?.serviceRates[name];
    const isFirstMeasurement = previous?.method === "lowerBound" && method !== "lowerBound";
    pairs.push([isFirstMeasurement ? undefined : previous?.rate, rate]);
  }
  if (pairs.some(([from, to]) => from === undefined && to !== undefined)) return "added";
  const isChanged = pairs.some(([from = 0, to = from]) => Math.max(from, to) > Math.min(from, to) * MIN_CHANGE_RATIO);
  return isChanged ? "changed" : undefined;
}

function formatLearnedRates(rates: LearnedRates): string {
  return JSON.stringify(rates, (_, value) => (typeof value === "number" ? Number(value.toPrecision(3)) : value));
}

export class LearnedRatesWriter {
  #writtenAt = Number.NEGATIVE_INFINITY;
  #comparedAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly managed: ManagedObject<ScaledObject, ScalingConfig>) {}

  /** Call after each decision of the active controller. Only an object with a wait target keeps the annotation. */
  update(estimates: Estimates): void {
    const { object, config, context } = this.managed;
    const hasTarget = config.targetWaitMs !== undefined;
    if (!hasTarget && object.metadata.annotations?.[ANNOTATIONS.learnedRates] === undefined) return;
    const now = context.clock.now();
    if (now - this.#comparedAt < WRITE_INTERVAL_MS.added) return;
    this.#comparedAt = now;
    const current = getLearnedRates(estimates);
    const change = hasTarget ? compareLearnedRates(parseLearnedRates(object), current) : "added";
    if (!change || now - this.#writtenAt < WRITE_INTERVAL_MS[change]) return;
    this.#writtenAt = now;
    void this.#write(hasTarget ? formatLearnedRates(current) : null);
  }

  async #write(value: string | null): Promise<void> {
    const { object, context } = this.managed;
    const { namespace, name, uid } = object.metadata;
    const patch = { metadata: { uid, annotations: { [ANNOTATIONS.learnedRates]: value } } };
    const path = buildApiPath(API.ScaledObject, namespace, name);
    try {
      await context.writes.enqueueStatus((options) => context.informers.kube.patch(path, patch, options));
    } catch (error) {
      if (error instanceof WriteCancelledError || hasStatus(error, 404, 409)) return;
      log.warn({ namespace, name, error: getErrorMessage(error) }, "could not store learned rates");
    }
  }
}
