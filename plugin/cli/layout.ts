import stringWidth from "fast-string-width";
import { escapeControlCharacters, wrapText } from "../../engine/cli/text.ts";
import type { Terminal } from "./terminal.ts";

const MIN_TEXT_WIDTH = 10;

/** Aligns columns as kubectl does. Cells are escaped before they are measured. */
export function formatTable(rows: string[][], gap = 3): string[] {
  const cells = rows.map((row) => row.map(escapeControlCharacters));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, stringWidth(cell));
  }
  const padCell = (cell: string, column: number): string =>
    cell + " ".repeat((widths[column] ?? 0) + gap - stringWidth(cell));
  return cells.map((row) => row.map(padCell).join("").trimEnd());
}

/** Escapes `text` and wraps it to the right of `prefix`. */
export function wrapWithHangingIndent(prefix: string, text: string, width: number): string[] {
  const indent = " ".repeat(stringWidth(prefix));
  const lines = wrapText(escapeControlCharacters(text), Math.max(width - indent.length, MIN_TEXT_WIDTH));
  return lines.map((line, index) => (index === 0 ? prefix : indent) + line);
}

/**
 * The lines of each row within `width`. If the last column does not fit, it moves below each row; if the others do
 * not, `optionalTitles` are omitted in that order, and then the widest cells are shortened.
 */
export function fitTable(rows: string[][], width: number, optionalTitles: string[] = []): string[][] {
  const fits = (lines: string[]): boolean => lines.every((line) => stringWidth(line) <= width);
  const oneLine = [3, 2].map((gap) => formatTable(rows, gap)).find(fits);
  if (oneLine) return oneLine.map((line) => [line]);
  let cells = rows.map((row) => row.slice(0, -1));
  for (const title of optionalTitles) {
    const column = cells[0]?.indexOf(title) ?? -1;
    if (column >= 0 && !fits(formatTable(cells, 2))) cells = cells.map((row) => row.toSpliced(column, 1));
  }
  let lines = formatTable(cells, 2);
  for (let limit = width; !fits(lines) && limit > MIN_TEXT_WIDTH; limit -= 2)
    lines = formatTable(
      cells.map((row) => row.map((cell) => shortenText(cell, limit))),
      2,
    );
  return lines.map((line, index) => [
    line,
    ...(index > 0 ? wrapWithHangingIndent("    ", rows[index]?.at(-1) ?? "", width) : []),
  ]);
}

/** Removes the middle, because names often differ only at the end. */
function shortenText(text: string, limit: number): string {
  const half = Math.floor((limit - 1) / 2);
  return text.length > limit ? `${text.slice(0, half)}…${text.slice(-half)}` : text;
}

/** A dimmed paragraph after a blank line, or no lines without `notes`. */
export function formatNotes(notes: string[], { colors, width }: Terminal): string[] {
  if (notes.length === 0) return [];
  return ["", ...wrapWithHangingIndent("", notes.join(" "), width).map((line) => colors.dim(line))];
}
