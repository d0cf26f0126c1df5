// Discards the code that was compiled for a burst of work, such as start-up, once that burst has ended.
import { type Clock, systemClock } from "../../engine/util/clock.ts";

const CHECK_INTERVAL_MS = 10_000;
/** The fraction of one core below which the process is at rest. */
const MAX_IDLE_CPU_SHARE = 0.1;
/** Relative to the size before the last shrink, so that recompiling the discarded code never causes another. */
const MIN_GROWTH_FACTOR = 1.05;

export interface ShrinkableProcess {
  getCpuMs(): number;
  getResidentBytes(): number;
  shrink(): void;
}

export function scheduleShrinks(runtime: ShrinkableProcess, clock: Clock = systemClock): void {
  let previousCpuMs = runtime.getCpuMs();
  let shrunkAtBytes = 0;
  clock.schedule(CHECK_INTERVAL_MS, function checkUsage() {
    const [cpuMs, residentBytes] = [runtime.getCpuMs(), runtime.getResidentBytes()];
    const isIdle = cpuMs - previousCpuMs < CHECK_INTERVAL_MS * MAX_IDLE_CPU_SHARE;
    previousCpuMs = cpuMs;
    if (isIdle && residentBytes > shrunkAtBytes * MIN_GROWTH_FACTOR) {
      shrunkAtBytes = residentBytes;
      runtime.shrink();
    }
    clock.schedule(CHECK_INTERVAL_MS, checkUsage);
  });
}
