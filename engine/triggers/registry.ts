import type { TriggerDefinition } from "./definition.ts";
import { KEDA_IDENTITY_TYPES } from "./keda-types.ts";
import { TRIGGER_LOADERS } from "./scalers/index.ts";

export const TRIGGER_TYPES: readonly string[] = Object.keys(TRIGGER_LOADERS);

/**
 * The metadata keys that the mutating webhook rewrites: `metricName` and each definition's `rewrittenKeys`. They are
 * listed here because the webhook is registered at start-up, before any definition is loaded.
 */
export const REWRITTEN_KEYS: readonly string[] = [
  "awsEndpoint",
  "brokerList",
  "buildId",
  "buildIdFromEnv",
  "metricName",
  "minMetricValue",
  "queueLength",
  "queueManager",
  "selectAllActive",
  "selectUnversioned",
  "subscriptionSize",
  "type",
];

/** Evaluates the type's module on first use. */
export function findTrigger(type: string): TriggerDefinition | undefined {
  return Object.hasOwn(TRIGGER_LOADERS, type) ? TRIGGER_LOADERS[type]?.() : undefined;
}

/** In the order of `TRIGGER_TYPES`. */
export function loadAllTriggers(): TriggerDefinition[] {
  return Object.values(TRIGGER_LOADERS).map((load) => load());
}

/** Returns a message if KEDA uses `provider` for `type` and keda-ts does not. Other unlisted providers are ignored. */
export function describeUnsupportedIdentity(type: string, provider = "none"): string | undefined {
  const isSupported = findTrigger(type)?.identities?.some((supported) => supported === provider);
  if (isSupported || !KEDA_IDENTITY_TYPES.get(provider)?.test(type)) return undefined;
  return `podIdentity.provider ${provider} is not supported by keda-ts for a ${type} trigger`;
}
