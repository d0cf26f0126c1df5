import { TriggerError } from "../../util/errors.ts";
import type { Scaler } from "../definition.ts";

/**
 * Reads equivalent servers in turn until one responds, and keeps using that one. A server that times out fails that
 * read, and the next read starts after it. `scalers` must not be empty.
 */
export function createFailoverScaler(scalers: Scaler[]): Scaler {
  let index = 0;
  const getCurrent = (): Scaler => scalers[index] as Scaler;
  return {
    endpoint: scalers.map(({ endpoint }) => endpoint).join(", "),
    timeoutMs: getCurrent().timeoutMs,
    async read(signal) {
      for (let attemptCount = 1; ; attemptCount++) {
        try {
          return await getCurrent().read(signal);
        } catch (error) {
          const isServerFailure = error instanceof TriggerError && error.retryable && error.code !== "rate-limited";
          if (!isServerFailure && !signal.aborted) throw error;
          index = (index + 1) % scalers.length;
          if (signal.aborted || attemptCount === scalers.length) throw error;
        }
      }
    },
    close() {
      for (const scaler of scalers) scaler.close();
    },
  };
}
