// Parses the flag values of simulate and recommend.
import { parseTargetWait } from "../../engine/scaling/config.ts";
import { parseDurationWithUnit } from "../cli/flags.ts";

/** A bare number is refused, because 500 could be seconds or milliseconds. */
export function parseDurationOption(flag: string, text: string): number {
  const durationMs = parseDurationWithUnit(text);
  if (durationMs === undefined) throw new Error(`--${flag} takes a duration such as 500ms or 30s, not "${text}"`);
  return durationMs;
}

export function parseNumberOption(flag: string, text: string): number {
  if (!/^\d{1,9}(\.\d+)?$/.test(text)) throw new Error(`--${flag} takes a number, 0 or more, not "${text}"`);
  return Number(text);
}

export function parseTargetWaitOption(text: string): number {
  const targetWaitMs = parseTargetWait(text);
  if (targetWaitMs === undefined) throw new Error(`--target-wait takes a duration from 1s to 24h, not "${text}"`);
  return targetWaitMs;
}
