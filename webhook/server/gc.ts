// The runtime collects old objects only as the heap grows, so an idle process would keep the garbage of its last burst.
import { setTimeout as sleep } from "node:timers/promises";

const MIN_INTERVAL_MS = 5000;
/** The maximum fraction of one core spent on these collections. */
const CPU_SHARE = 0.003;
/** Garbage accrues with work, so a collection waits for other work of this many times its own CPU time. */
const MIN_WORK_RATIO = 10;

/** Not the elapsed time, which would space the collections minutes apart on a busy or throttled node. */
export function getCpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Does nothing unless the runtime was started with --expose-gc, as the executable and the npm command are. */
export async function runPeriodicGc(signal: AbortSignal): Promise<void> {
  const collect = globalThis.gc;
  let pauseMs = MIN_INTERVAL_MS;
  let dueAtCpuMs = 0;
  while (collect && (await sleep(pauseMs, true, { signal }).catch(() => false))) {
    const startCpuMs = getCpuMs();
    pauseMs = MIN_INTERVAL_MS;
    if (startCpuMs < dueAtCpuMs) continue;
    collect();
    const costMs = getCpuMs() - startCpuMs;
    dueAtCpuMs = getCpuMs() + costMs * MIN_WORK_RATIO;
    pauseMs = Math.max(MIN_INTERVAL_MS, costMs / CPU_SHARE);
  }
}
