// The stabilization windows of `behavior`.
import { isRateLimitedTrigger, type ScalingConfig } from "./config.ts";
import type { Direction, ReplicaSample } from "./decision.ts";

export interface StabilizationState {
  /** Recommendations in the scale-down window, highest and oldest first. */
  down: ReplicaSample[];
  /** Recommendations in the scale-up window, lowest and oldest first. */
  up: ReplicaSample[];
  sampledAt: number;
  /** No recommendation since the last scale-down sample was below it. */
  isSteady: boolean;
  /** The last decision's recommendation, whether or not it was sampled. Unset if a trigger was unknown. */
  latest?: number;
}

export function createStabilization(replicas: number, now: number): StabilizationState {
  return {
    down: [{ at: now, replicas }],
    up: [{ at: now, replicas }],
    sampledAt: now,
    isSteady: false,
    latest: undefined,
  };
}

function getSamplePeriodMs(config: ScalingConfig): number {
  return Math.min(config.syncPeriodMs, config.down.windowMs / 4);
}

function extendLastSample(samples: ReplicaSample[], now: number): ReplicaSample[] {
  const last = samples.at(-1);
  return last ? samples.with(-1, { replicas: last.replicas, at: now }) : samples;
}

/** Returns `samples` itself if none has expired, as is usual. */
function dropExpired(samples: ReplicaSample[], now: number, windowMs: number): ReplicaSample[] {
  const isCurrent = ({ at }: ReplicaSample): boolean => now - at < windowMs;
  return samples.every(isCurrent) ? samples : samples.filter(isCurrent);
}

/** Drops the earlier samples that `sample` dominates. */
function addSample(samples: ReplicaSample[], sample: ReplicaSample, direction: Direction): ReplicaSample[] {
  const sign = direction === "down" ? 1 : -1;
  return [...samples.filter(({ replicas }) => sign * replicas > sign * sample.replicas), sample];
}

/** Advances the windows from the last decision. Time with an unknown trigger does not count toward scale-down. */
export function advanceStabilization(
  config: ScalingConfig,
  state: StabilizationState,
  last: { at: number; allTriggersKnown: boolean },
  now: number,
): StabilizationState {
  const elapsedMs = Math.max(0, now - last.at);
  let { down } = state;
  if (!last.allTriggersKnown) down = down.map(({ at, replicas }) => ({ at: at + elapsedMs, replicas }));
  else if (state.isSteady) down = extendLastSample(down, now);
  if (state.latest !== undefined && elapsedMs > getSamplePeriodMs(config)) {
    // Cron and cached triggers leave long gaps between decisions, during which an HPA would keep sampling.
    const at = config.triggers.some((trigger) => isRateLimitedTrigger(config, trigger))
      ? now - config.syncPeriodMs
      : now;
    if (at > last.at) down = addSample(down, { at, replicas: state.latest }, "down");
  }
  return {
    down: dropExpired(down, now, config.down.windowMs),
    up: dropExpired(extendLastSample(state.up, now), now, config.up.windowMs),
    sampledAt: state.sampledAt,
    isSteady: state.isSteady,
    latest: undefined,
  };
}

export interface ScaleDownSample extends ReplicaSample {
  allTriggersKnown: boolean;
  /** Unset unless a metric is rate-limited. */
  isSyncDue?: boolean;
  isScaleUp: boolean;
  /** The bounded recommendation, before any scale-up limit. */
  recommended: number;
}

/** Samples once per period, as an HPA does, and at each scale-up. */
export function recordScaleDownSample(
  config: ScalingConfig,
  state: StabilizationState,
  sample: ScaleDownSample,
): StabilizationState {
  const { at, replicas, allTriggersKnown, isSyncDue } = sample;
  const latest = allTriggersKnown ? replicas : undefined;
  if (sample.isScaleUp || (allTriggersKnown && (isSyncDue ?? at - state.sampledAt >= getSamplePeriodMs(config)))) {
    const down = addSample(state.down, { at, replicas }, "down");
    return { ...state, latest, down, sampledAt: at, isSteady: isSyncDue === undefined };
  }
  return { ...state, latest, isSteady: state.isSteady && sample.recommended >= (state.down.at(-1)?.replicas ?? 0) };
}

export function recordScaleUpSample(state: StabilizationState, sample: ReplicaSample): StabilizationState {
  return { ...state, up: addSample(state.up, sample, "up") };
}

/** The replica count at which a window holds the workload, and when that count first changes. */
export function getWindowLimit(
  config: ScalingConfig,
  state: StabilizationState,
  direction: Direction,
  current: number,
): { replicas: number; until: number } | undefined {
  const [first] = state[direction];
  if (config.ignoreTimers || !first) return undefined;
  const replicas = (direction === "down" ? Math.min : Math.max)(current, first.replicas);
  const last = state[direction].findLast((sample) =>
    direction === "down" ? sample.replicas >= replicas : sample.replicas <= replicas,
  );
  return { replicas, until: (last ?? first).at + config[direction].windowMs };
}
