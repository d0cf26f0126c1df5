// The triggers that do not read the simulated load. A schedule follows the simulated clock, and the rest read 0.
import type { ScalingConfig } from "../../engine/scaling/config.ts";
import type { TriggerConfig } from "../../engine/scaling/trigger-config.ts";
import { findTrigger } from "../../engine/triggers/registry.ts";

export function describeOtherTriggers({ triggers }: ScalingConfig, loadTrigger: TriggerConfig): string[] {
  return triggers
    .filter((trigger) => trigger !== loadTrigger && !findTrigger(trigger.type)?.readAt)
    .map(
      ({ index, name }) =>
        `Trigger ${index} (${name}) reads 0; trigger ${loadTrigger.index} (${loadTrigger.name}) has the load.`,
    );
}
