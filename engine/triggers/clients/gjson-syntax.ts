// Lexical helpers for GJSON paths.
import { TriggerError } from "../../util/errors.ts";

const OPENING = "([{";
const CLOSING = ")]}";

/** The index after the bracket or quote that closes the one at `start`. */
export function findGroupEnd(text: string, start: number): number {
  let [depth, isQuoted] = [0, false];
  for (let index = start; index < text.length; index++) {
    const character = text.charAt(index);
    if (character === "\\") index++;
    else if (character === '"') isQuoted = !isQuoted;
    else if (!isQuoted && OPENING.includes(character)) depth++;
    else if (!isQuoted && CLOSING.includes(character)) depth--;
    if (depth === 0 && !isQuoted) return index + 1;
  }
  throw new TriggerError("invalid-config", "has a bracket or quote that is not closed");
}

/** The index of the first unescaped character of `delimiters`, or the length of `text`. */
export function findDelimiter(text: string, delimiters: string, { skipGroups = true } = {}): number {
  for (let index = 0; index < text.length; index++) {
    const character = text.charAt(index);
    if (character === "\\") index++;
    else if (delimiters.includes(character)) return index;
    else if (skipGroups && `"${OPENING}`.includes(character)) index = findGroupEnd(text, index) - 1;
  }
  return text.length;
}

export function splitAtCommas(text: string): string[] {
  const index = findDelimiter(text, ",");
  return index === text.length ? [text] : [text.slice(0, index), ...splitAtCommas(text.slice(index + 1))];
}

/** `*` and `?` as wildcards. Each `*` but the last matches lazily and atomically, which bounds backtracking. */
export function compileWildcard(pattern: string): RegExp {
  const pieces = [""];
  for (const [token] of pattern.matchAll(/\\?./gs)) {
    if (token === "*") pieces.push("");
    else pieces[pieces.length - 1] += token === "?" ? "." : RegExp.escape(token.slice(-1));
  }
  const [first, ...others] = pieces;
  const last = others.pop();
  const middle = others.map((piece, index) => `(?=(.*?${piece}))(?:\\${index + 1})`).join("");
  return new RegExp(`^${first}${middle}${last === undefined ? "" : `.*${last}`}$`, "s");
}
