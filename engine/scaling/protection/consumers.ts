// Tracks consumers across look-ups, to distinguish those with short messages from those with long ones.
import type { Consumer } from "../../triggers/in-flight.ts";

/** A busy consumer without progress for this long has a long message. */
const LONG_WORK_MS = 10_000;
/** Spans two of RabbitMQ's 5 s statistics intervals. */
const PROGRESS_WINDOW_MS = 12_000;
const MIN_SHORT_COMPLETIONS = 3;
/** Where long messages occur too, a consumer counts as short only after this much time and work without one. */
const MIXED_SHORT_RUN = { durationMs: 30_000, completionCount: 30 };

interface ConsumerHistory {
  progress: Consumer["progress"];
  /** When it was last seen to be idle or to finish work. */
  progressAt: number;
  /** When it was first seen, or last seen with a long message. */
  shortSince: number;
  /** The completions since `shortSince`. */
  shortCount: number;
  /** The completions within PROGRESS_WINDOW_MS, one entry for each look-up that saw any. */
  completions: { at: number; count: number }[];
}

export interface ConsumerState {
  /** By Consumer.id. */
  histories: ReadonlyMap<string, ConsumerHistory>;
  /** When any consumer was last seen with a long message. */
  longWorkAt?: number;
}

function countCompletions(previous: Consumer["progress"], current: Consumer["progress"]): number {
  if (previous === undefined || current === undefined || previous === current) return 0;
  return typeof previous === "number" && typeof current === "number" ? Math.max(0, current - previous) : 1;
}

export function updateConsumers(state: ConsumerState, consumers: readonly Consumer[], at: number): ConsumerState {
  let { longWorkAt } = state;
  const histories = new Map<string, ConsumerHistory>();
  for (const { id, count, progress } of consumers) {
    const previous = state.histories.get(id) ?? {
      progress,
      progressAt: at,
      shortSince: at,
      shortCount: 0,
      completions: [],
    };
    const completed = countCompletions(previous.progress, progress);
    const progressAt = completed > 0 || count === 0 ? at : previous.progressAt;
    const isLong = at - progressAt >= LONG_WORK_MS;
    const completions = previous.completions.filter((entry) => at - entry.at < PROGRESS_WINDOW_MS);
    if (completed > 0) completions.push({ at, count: completed });
    if (isLong) longWorkAt = at;
    const shortSince = isLong ? at : previous.shortSince;
    const shortCount = isLong ? 0 : previous.shortCount + completed;
    histories.set(id, { progress, progressAt, completions, shortSince, shortCount });
  }
  return { histories, longWorkAt };
}

/** One burst of completions proves nothing, because concurrent long messages can end together. */
function isCompletingQuickly({ completions }: ConsumerHistory): boolean {
  return completions.length >= 2 && completions.reduce((sum, { count }) => sum + count, 0) >= MIN_SHORT_COMPLETIONS;
}

/** The ids of the consumers that have had only short messages. A long message is remembered for `memoryMs`. */
export function findShortConsumers(
  state: ConsumerState,
  consumers: readonly Consumer[],
  at: number,
  memoryMs: number,
): Set<string> {
  const quick = new Map([...state.histories].filter(([, history]) => isCompletingQuickly(history)));
  const hadLongWork = state.longWorkAt !== undefined && at - state.longWorkAt < memoryMs;
  const isMixed = hadLongWork || consumers.some(({ id, count }) => count > 0 && !quick.has(id));
  const hasShortRun = ({ shortSince, shortCount }: ConsumerHistory): boolean =>
    at - shortSince >= MIXED_SHORT_RUN.durationMs && shortCount >= MIXED_SHORT_RUN.completionCount;
  return new Set([...quick].filter(([, history]) => !isMixed || hasShortRun(history)).map(([id]) => id));
}
