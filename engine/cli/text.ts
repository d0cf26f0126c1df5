// Escapes and wraps text for terminals.
import { wrapAnsi } from "fast-wrap-ansi";

// Controls start escape sequences or move the cursor, and the format characters reorder or hide what follows.
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

export function escapeCharacter(character: string): string {
  return character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Returns a single line with no character that a terminal interprets. */
export function escapeControlCharacters(text: string): string {
  return text.replace(/\s*[\t\n]\s*/g, " ").replace(UNPRINTABLE, escapeCharacter);
}

/** Breaks at spaces. A word longer than `width` is not split, so that it can be copied. */
export function wrapText(text: string, width: number): string[] {
  return wrapAnsi(text, width).split("\n");
}
