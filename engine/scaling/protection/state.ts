import type { ConsumerState } from "./consumers.ts";
import type { StatisticsLag } from "./statistics-lag.ts";

export interface ProtectionState extends ConsumerState {
  /** When the present scale-down became due. */
  dueSince?: number;
  lookedUpAt?: number;
  statisticsLag?: StatisticsLag;
  /** The triggers for which a look-up has ever succeeded. */
  supportedTriggers: ReadonlySet<number>;
}

export const INITIAL_PROTECTION: ProtectionState = { histories: new Map(), supportedTriggers: new Set() };
