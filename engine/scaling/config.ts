// A ScaledObject with defaults applied and strings parsed: the only configuration that a decision reads.
import { ANNOTATIONS, getAnnotationFlag, parseReplicaCount } from "../api/annotations.ts";
import { parseQuantity } from "../api/quantity.ts";
import { DEFAULT_COOLDOWN_SECONDS, DEFAULT_MAX_REPLICAS, DEFAULT_POLLING_SECONDS } from "../api/scalable.ts";
import type { ScaledObject, ScaledObjectSpec, ScalingRules } from "../api/scaled-object.ts";
import { parseGoDuration } from "../util/duration.ts";
import { findObjectError, resolveTriggerConfigs, type TriggerConfig, type ValidationError } from "./trigger-config.ts";

export type ScalingMode = "direct" | "hpa";

export interface ScalingPolicy {
  type: string;
  value: number;
  periodSeconds: number;
}

export interface DirectionRules {
  windowMs: number;
  hasExplicitWindow: boolean;
  tolerance: number;
  select: string;
  /** Configured policies only. */
  policies?: ScalingPolicy[];
}

export interface FormulaConfig {
  source: string;
  target: number;
  activation: number;
  metricType: "AverageValue" | "Value";
}

export interface PauseConfig {
  all: boolean;
  replicas?: number;
  scaleIn: boolean;
  scaleOut: boolean;
}

export interface ScalingConfig {
  kind: "ScaledObject";
  mode: ScalingMode;
  triggers: TriggerConfig[];
  /** minReplicaCount, and at least 1. */
  minActiveReplicas: number;
  maxReplicas: number;
  /** The replica count while no trigger is active. Unset: minActiveReplicas always applies. */
  idleReplicas?: number;
  cooldownMs: number;
  /** The end of initialCooldownPeriod, if it is configured. */
  initialCooldownUntil?: number;
  /** pollingInterval, or KEDA's default. */
  pollingMs: number;
  hasExplicitPollingInterval: boolean;
  syncPeriodMs: number;
  up: DirectionRules;
  down: DirectionRules;
  hasBehavior: boolean;
  fallback?: ScaledObjectSpec["fallback"];
  formula?: FormulaConfig;
  pause: PauseConfig;
  forceActive: boolean;
  /** How long a due scale-down may wait for busy pods. 0 disables protection. */
  busyTimeoutMs: number;
  /** How long an item may wait in a backlog. Unset: each trigger scales to its own target. */
  targetWaitMs?: number;
  /** An error that prevents scaling the whole object. */
  validationError?: string;
  /** Treats every timer as expired, for a what-if. */
  ignoreTimers?: boolean;
  /** Estimates no rates, for a simulation without a wait target. */
  skipsEstimates?: boolean;
}

export interface ScalingConfigOptions {
  mode?: ScalingMode;
  validationErrors?: readonly ValidationError[];
  syncPeriodMs?: number;
  /** Replaces the creation time of an object that has none. */
  now?: number;
}

const DEFAULT_BUSY_TIMEOUT_MS = 3_600_000;
export const HPA_SYNC_MS = 15_000;
export const COMPOSITE_METRIC = "composite-metric";

/** A Go duration. A bare number other than 0 is invalid, because its unit would be ambiguous. */
export function parseBusyTimeout(text = ""): number | undefined {
  return parseGoDuration(text.trim());
}

const TARGET_WAIT_RANGE_MS = { min: 1000, max: 86_400_000 };

/** A Go duration from 1s to 24h. */
export function parseTargetWait(text = ""): number | undefined {
  const durationMs = parseBusyTimeout(text) ?? 0;
  return durationMs >= TARGET_WAIT_RANGE_MS.min && durationMs <= TARGET_WAIT_RANGE_MS.max ? durationMs : undefined;
}

function resolveRules(configured: ScalingRules | undefined, defaultWindowSeconds: number): DirectionRules {
  return {
    windowMs: (configured?.stabilizationWindowSeconds ?? defaultWindowSeconds) * 1000,
    hasExplicitWindow: configured?.stabilizationWindowSeconds !== undefined,
    tolerance: parseQuantity(configured?.tolerance ?? 0.1) ?? 0.1,
    select: configured?.selectPolicy ?? "Max",
    policies: configured?.policies?.length ? configured.policies : undefined,
  };
}

function resolvePause(object: ScaledObject): PauseConfig {
  const replicas = object.metadata.annotations?.[ANNOTATIONS.pausedReplicas];
  return {
    all: replicas !== undefined || getAnnotationFlag(object, ANNOTATIONS.paused),
    replicas: replicas === undefined ? undefined : parseReplicaCount(replicas),
    scaleIn: getAnnotationFlag(object, ANNOTATIONS.pausedScaleIn),
    scaleOut: getAnnotationFlag(object, ANNOTATIONS.pausedScaleOut),
  };
}

function resolveFormula({ advanced }: ScaledObjectSpec): FormulaConfig | undefined {
  const modifiers = advanced?.scalingModifiers;
  if (!modifiers?.formula) return undefined;
  return {
    source: modifiers.formula,
    target: Number(modifiers.target),
    activation: Number(modifiers.activationTarget ?? 0),
    metricType: modifiers.metricType ?? "AverageValue",
  };
}

export function resolveScalingConfig(object: ScaledObject, options: ScalingConfigOptions = {}): ScalingConfig {
  const { spec, metadata } = object;
  const { mode = "direct", validationErrors = [], syncPeriodMs = HPA_SYNC_MS, now = 0 } = options;
  const behavior = spec.advanced?.horizontalPodAutoscalerConfig?.behavior;
  const min = spec.minReplicaCount ?? 0;
  const maxReplicas = spec.maxReplicaCount ?? DEFAULT_MAX_REPLICAS;
  const createdAt = metadata.creationTimestamp ? Date.parse(metadata.creationTimestamp) : now;
  const boundsError = min > maxReplicas ? `minReplicaCount ${min} is above maxReplicaCount ${maxReplicas}` : undefined;
  return {
    kind: "ScaledObject",
    mode,
    triggers: resolveTriggerConfigs(object, validationErrors),
    minActiveReplicas: Math.max(1, min),
    maxReplicas,
    idleReplicas: spec.idleReplicaCount ?? (min === 0 ? 0 : undefined),
    cooldownMs: (spec.cooldownPeriod ?? DEFAULT_COOLDOWN_SECONDS) * 1000,
    initialCooldownUntil:
      spec.initialCooldownPeriod === undefined ? undefined : createdAt + spec.initialCooldownPeriod * 1000,
    pollingMs: (spec.pollingInterval ?? DEFAULT_POLLING_SECONDS) * 1000,
    hasExplicitPollingInterval: spec.pollingInterval !== undefined,
    syncPeriodMs,
    up: resolveRules(behavior?.scaleUp, 0),
    down: resolveRules(behavior?.scaleDown, 300),
    hasBehavior: behavior !== undefined,
    fallback: spec.fallback,
    formula: resolveFormula(spec),
    pause: resolvePause(object),
    forceActive: getAnnotationFlag(object, ANNOTATIONS.forceActivation),
    busyTimeoutMs: parseBusyTimeout(metadata.annotations?.[ANNOTATIONS.busyTimeout]) ?? DEFAULT_BUSY_TIMEOUT_MS,
    targetWaitMs: parseTargetWait(metadata.annotations?.[ANNOTATIONS.targetWait]),
    validationError: findObjectError(validationErrors) ?? boundsError,
  };
}

/** Only a backlog with an AverageValue target is independent of the replica count. */
export function isRateLimitedTrigger(config: ScalingConfig, trigger: TriggerConfig): boolean {
  return config.formula !== undefined || !trigger.metric?.isBacklog || trigger.metricType !== "AverageValue";
}
