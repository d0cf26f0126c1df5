import { distance } from "fastest-levenshtein";

/** The candidate that `word` is most likely a misspelling of, if any is close. Case costs nothing. */
export function findClosestMatch(word: string, candidates: Iterable<string>): string | undefined {
  const lower = word.toLowerCase();
  let best: string | undefined;
  // A transposition counts as two edits, and a single letter is near every other.
  let limit =
    word.length < 4 ? Math.min(1, word.length - 1) : Math.min(4, Math.max(2, Math.floor((word.length + 1) / 3)));
  for (const candidate of candidates) {
    if (candidate === word) return candidate;
    if (Math.abs(candidate.length - word.length) > limit) continue;
    const edits = distance(lower, candidate.toLowerCase());
    if (edits > limit || (edits === limit && best !== undefined)) continue;
    best = candidate;
    limit = edits;
  }
  return best;
}

/** The end of a message: "; did you mean X?", or nothing. */
export function formatSuggestion(word: string, candidates: Iterable<string>, prefix = ""): string {
  const closestMatch = findClosestMatch(word, candidates);
  return closestMatch === undefined ? "" : `; did you mean ${prefix}${closestMatch}?`;
}
