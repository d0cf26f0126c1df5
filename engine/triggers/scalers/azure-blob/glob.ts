// Converts KEDA's glob syntax (gobwas/glob, with no separators) to a regular expression for RE2.

const TOKEN = /\\(.)|\[(!?)((?:\\.|[^\]\\])+)\]|(.)/gsu;
const escapeCharacter = (character: string): string => `\\x{${character.codePointAt(0)?.toString(16)}}`;

function convertClass(body: string): string | undefined {
  const [, low, high] = /^(.)-(.)$/su.exec(body) ?? [];
  if (low && high) return low <= high ? `${escapeCharacter(low)}-${escapeCharacter(high)}` : undefined;
  return Array.from(body.replace(/\\(.)/gsu, "$1"), escapeCharacter).join("");
}

/** `*` and `?` also match "/". Returns undefined if a bracket or brace is not closed, or a range is reversed. */
export function convertGlob(glob: string): string | undefined {
  let [pattern, braceDepth] = ["", 0];
  for (const [, escaped, negation, classBody, character = ""] of glob.matchAll(TOKEN)) {
    const members = classBody && convertClass(classBody);
    if (escaped) pattern += escapeCharacter(escaped);
    else if (members) pattern += `[${negation && "^"}${members}]`;
    else if (classBody || character === "[") return undefined;
    else if (character === "*") pattern += ".*";
    else if (character === "?") pattern += ".";
    else if (character === "," && braceDepth > 0) pattern += "|";
    else if (character === "{" || (character === "}" && braceDepth > 0)) {
      braceDepth += character === "{" ? 1 : -1;
      pattern += character === "{" ? "(?:" : ")";
    } else pattern += escapeCharacter(character);
  }
  return braceDepth === 0 ? `(?s)${pattern}` : undefined;
}
