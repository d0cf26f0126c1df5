// The annotations of a pause: KEDA's, and those that give it an end and a reason.
import { ANNOTATIONS, getAnnotationFlag, parseTimestamp } from "./annotations.ts";
import type { ScalableObject } from "./scalable.ts";

const { paused, pausedReplicas, pausedUntil, pauseReason } = ANNOTATIONS;
const PAUSE_DETAILS = [pausedUntil, pauseReason];
export const PAUSE_ANNOTATIONS: readonly string[] = [paused, pausedReplicas, ...PAUSE_DETAILS];

export function isPaused(object: ScalableObject): boolean {
  const isPinned = object.kind === "ScaledObject" && pausedReplicas in (object.metadata.annotations ?? {});
  return isPinned || getAnnotationFlag(object, paused);
}

/** When to remove which annotations. Those left by a manual resume go at once, or they would end the next pause. */
export function planPauseExpiry(object: ScalableObject): { at: number; keys: readonly string[] } | undefined {
  const text = object.metadata.annotations?.[pausedUntil];
  if (text === undefined) return undefined;
  if (!isPaused(object)) return { at: 0, keys: PAUSE_DETAILS };
  const at = parseTimestamp(text);
  return at === undefined ? undefined : { at, keys: PAUSE_ANNOTATIONS };
}

/** The end of a sentence about a paused object: ` until TIME: REASON`. */
export function describePause({ metadata: { annotations = {} } }: ScalableObject): string {
  const until = annotations[pausedUntil] ?? "";
  const reason = annotations[pauseReason]?.slice(0, 200);
  return `${parseTimestamp(until) === undefined ? "" : ` until ${until}`}${reason ? `: ${reason}` : ""}`;
}
