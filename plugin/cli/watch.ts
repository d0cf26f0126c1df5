// The loop behind -w. A terminal is redrawn; a pipe gets only the changes.
import { setTimeout as sleep } from "node:timers/promises";
import { writeStderr, writeStdout } from "../../engine/cli/output.ts";
import { escapeControlCharacters } from "../../engine/cli/text.ts";
import { getErrorMessage } from "../../engine/util/messages.ts";
import { wrapWithHangingIndent } from "./layout.ts";
import { getTerminal, printLines } from "./terminal.ts";

export interface WatchOptions<T> {
  load(previous?: T): Promise<T>;
  /** Unset: print changes even on a terminal. */
  renderScreen?(value: T): string[];
  /** Returns no lines if nothing has changed. */
  renderChange(value: T, previous: T | undefined): string[];
}

const REFRESH_INTERVAL_MS = 2000;
/** On a large cluster the interval is this multiple of the load time. */
const LOAD_TIME_FACTOR = 4;
const MAX_INTERVAL_MS = 10_000;
const [HOME, CLEAR_LINE_END, CLEAR_BELOW, CLEAR_SCREEN] = ["\x1b[H", "\x1b[K", "\x1b[J", "\x1b[2J"];

/** For fingerprints, so that a countdown is not a change. */
export function removeDurations(text: string): string {
  return text.replace(/(\d+[dhms])+/g, "");
}

function redrawScreen(body: string[], errorMessage: string | undefined): void {
  const { width, colors } = getTerminal();
  const warning = errorMessage ? wrapWithHangingIndent("", `Out of date: ${errorMessage}`, width) : [];
  const all = [...warning.map((line) => colors.red(line)), ...body];
  // Extra lines would scroll the first away. They are cut above the last block, which names the data source.
  const maxLines = (process.stdout.rows || 25) - 1;
  const lastBlock = all.includes("") ? all.slice(all.lastIndexOf("")).slice(0, maxLines / 4) : [];
  const footer = [colors.dim(`… ${all.length - maxLines + 1} more lines`), ...lastBlock];
  const lines = all.length > maxLines ? [...all.slice(0, maxLines - footer.length), ...footer] : all;
  writeStdout(HOME + lines.map((line) => `${CLEAR_LINE_END}${line}\n`).join("") + CLEAR_BELOW);
}

/** Raw mode delivers Ctrl-C as input. */
function exitOnQuitKey(): void {
  if (!process.stdin.isTTY) return;
  process.stdin.setRawMode(true).on("data", (input) => {
    const isInterrupt = input.includes("\x03");
    if (!isInterrupt && !input.includes("q")) return;
    process.stdin.setRawMode(false);
    process.exit(isInterrupt ? 130 : 0);
  });
}

/** Ends only when interrupted. A failure after the first load is shown, and the watch continues. */
export async function watchValue<T>({ load, renderScreen, renderChange }: WatchOptions<T>): Promise<never> {
  const isScreen = renderScreen && getTerminal().isInteractive && process.env.TERM !== "dumb";
  let value = await load();
  let printed: T | undefined;
  let errorMessage: string | undefined;
  let intervalMs = REFRESH_INTERVAL_MS;
  if (isScreen) {
    writeStdout(CLEAR_SCREEN);
    exitOnQuitKey();
  }
  for (;;) {
    if (isScreen) redrawScreen(renderScreen(value), errorMessage);
    else if (value !== printed) {
      const lines = renderChange(value, printed);
      if (lines.length > 0) printLines(lines);
      printed = value;
    }
    await sleep(intervalMs);
    const startedAt = performance.now();
    try {
      value = await load(value);
      errorMessage = undefined;
    } catch (error) {
      const message = getErrorMessage(error);
      if (!isScreen && message !== errorMessage) writeStderr(`warning: ${escapeControlCharacters(message)}\n`);
      errorMessage = message;
    }
    const loadMs = performance.now() - startedAt;
    intervalMs = Math.min(Math.max(REFRESH_INTERVAL_MS, LOAD_TIME_FACTOR * loadMs), MAX_INTERVAL_MS);
  }
}
