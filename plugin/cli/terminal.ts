import picocolors from "picocolors";
import { writeStdout } from "../../engine/cli/output.ts";

export type Colors = ReturnType<typeof picocolors.createColors>;
type OutputStream = { isTTY?: boolean; columns?: number };

export interface Terminal {
  colors: Colors;
  width: number;
  isInteractive: boolean;
}

const DEFAULT_WIDTH = 80;
const MIN_WIDTH = 40;

/** Colour only on a terminal. In a pipe the width is fixed, so that the output does not depend on the window. */
export function getTerminal(stream: OutputStream = process.stdout, env = process.env): Terminal {
  const isColored = Boolean(stream.isTTY) && !env.NO_COLOR && env.TERM !== "dumb";
  const width = Math.max((stream.isTTY && stream.columns) || DEFAULT_WIDTH, MIN_WIDTH);
  return { colors: picocolors.createColors(isColored), width, isInteractive: Boolean(stream.isTTY) };
}

export function printLines(lines: string | string[]): void {
  writeStdout(`${[lines].flat().join("\n")}\n`);
}
