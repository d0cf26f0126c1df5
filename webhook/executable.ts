// The entry point of the executable and the npm command. Bun reads these settings only from the environment that it
// starts with, so `serve` replaces its process once to apply them. A variable that is already set is kept.
import { getCpuMs } from "./server/gc.ts";
import { scheduleShrinks } from "./server/shrink.ts";

const RUNTIME_ENVIRONMENT = {
  // By default the heap may grow to three times the live data between collections.
  BUN_JSC_smallHeapGrowthFactor: "1.25",
  BUN_JSC_heapGrowthMaxIncrease: "0.25",
  BUN_JSC_minEdenToOldGenerationRatio: "0.1",
  BUN_JSC_sweepSynchronously: "1",
  BUN_JSC_useWarmUpMarkedBlocks: "0",
  // Optimizing the code that runs only while objects are created costs more memory and CPU time than it saves.
  BUN_JSC_thresholdForOptimizeAfterWarmUp: "20000",
  BUN_JSC_useFTLJIT: "0",
  // The threads for getaddrinfo.
  UV_THREADPOOL_SIZE: "32",
};

const args = process.argv.slice(2);
const isConfigured = Object.keys(RUNTIME_ENVIRONMENT).every((name) => name in process.env);
if (args[0] === "serve" && !isConfigured && process.platform !== "win32") {
  const script = Bun.isStandaloneExecutable ? [] : [...process.execArgv, import.meta.path];
  process.execve?.(process.execPath, [process.execPath, ...script, ...args], {
    ...RUNTIME_ENVIRONMENT,
    ...process.env,
  });
}
if (args[0] === "serve") {
  // Bun.shrink is deprecated, but no collection releases compiled code as it does.
  scheduleShrinks({ getCpuMs, getResidentBytes: () => process.memoryUsage.rss(), shrink: () => Bun.shrink() });
}
await import("./main.ts");
