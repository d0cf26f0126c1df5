// The policies of `behavior`, and the HPA's default policies.
import type { ScalingConfig, ScalingPolicy } from "./config.ts";
import type { Direction, ScalingInput } from "./decision.ts";
import type { ScalerState } from "./state.ts";
import type { StepReason } from "./step-recorder.ts";

const DEFAULT_UP_POLICIES: ScalingPolicy[] = [
  { type: "Pods", value: 4, periodSeconds: 15 },
  { type: "Percent", value: 100, periodSeconds: 15 },
];

export function hasScaleUpLimit({ up }: ScalingConfig): boolean {
  return up.policies !== undefined || up.select !== "Max";
}

/** The furthest replica count allowed now, if there is a limit. The defaults apply only if `isRateLimited`. */
export function computeRateLimit(
  { config, input, state, now }: { config: ScalingConfig; input: ScalingInput; state: ScalerState; now: number },
  direction: Direction,
  isRateLimited: boolean,
): { replicas: number; step: StepReason } | undefined {
  if (config.ignoreTimers) return undefined;
  const current = input.replicas;
  const { policies, select } = config[direction];
  const isUp = direction === "up";
  if (isUp && isRateLimited && !config.hasBehavior) {
    return {
      replicas: Math.max(2 * current, 4),
      step: { kind: "policy", direction, until: now + config.syncPeriodMs },
    };
  }
  const defaults = isUp && (isRateLimited || hasScaleUpLimit(config)) ? DEFAULT_UP_POLICIES : [];
  const limits = (policies ?? defaults).map((policy) => {
    const periodMs = policy.periodSeconds * 1000;
    const recent = state.changes.filter(({ at }) => now - at < periodMs);
    const start = recent.reduce((count, change) => count - change.replicas, current);
    const value = isUp ? policy.value : -policy.value;
    const round = isUp ? Math.ceil : Math.trunc;
    const replicas = policy.type === "Pods" ? start + value : round((start * (100 + value)) / 100);
    return { replicas, until: (recent[0]?.at ?? now) + periodMs, policy };
  });
  limits.sort((a, b) => a.replicas - b.replicas);
  const selected = isUp === (select === "Min") ? limits[0] : limits.at(-1);
  if (!selected) return undefined;
  // Under selectPolicy Max, any policy may be the next to allow a change.
  const until = select === "Min" ? selected.until : Math.min(...limits.map((limit) => limit.until));
  const replicas = (isUp ? Math.max : Math.min)(selected.replicas, current);
  return { replicas, step: { kind: "policy", direction, until, policy: policies && selected.policy } };
}
