import { FormulaSourceError } from "./source-error.ts";

export interface Token {
  kind: "number" | "text" | "name" | "symbol" | "end";
  text: string;
  offset: number;
}

const whitespace = /\s+|\/\/.*|\/\*[\s\S]*?\*\//uy;
const patterns: readonly (readonly [Token["kind"], RegExp])[] = [
  ["number", /0x[\da-f_]+|0o[0-7_]+|0b[01_]+|(?:\d[\d_]*(?:\.(?!\.)[\d_]*)?|\.\d[\d_]*)(?:e[+-]?\d+)?/iy],
  ["text", /[bB]?(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|`(?:[^`]|``)*`/y],
  ["name", /[\p{L}_$][\p{L}\p{Nd}_$]*/uy],
  ["symbol", /#(?:index|acc)?|\*\*|\?\?|\?\.(?!\d)|::|\.\.|&&|\|\||[<>=!]=|[-+*/%^<>=!?:;,.|()[\]{}]/y],
];
const keywords: ReadonlySet<string> = new Set(["and", "or", "not", "in", "let", "if", "else"]);

export function tokenizeFormula(source: string): Token[] {
  const tokens: Token[] = [];
  for (let offset = 0; offset < source.length;) {
    const skipped = matchAt(whitespace, source, offset);
    const token = skipped ? undefined : readToken(source, offset);
    if (token) tokens.push(token);
    offset += (token?.text ?? skipped).length;
  }
  return tokens;
}

function readToken(source: string, offset: number): Token {
  for (const [kind, pattern] of patterns) {
    const text = matchAt(pattern, source, offset);
    if (text) return { kind: keywords.has(text) ? "symbol" : kind, text, offset };
  }
  const point = source.codePointAt(offset) ?? 0;
  const character = String.fromCodePoint(point);
  if ("\"'`".includes(character)) throw new FormulaSourceError("this quote is not closed", offset);
  const codePoint = `U+${point.toString(16).toUpperCase().padStart(4, "0")}`;
  const displayed = /\p{C}/u.test(character) ? codePoint : `"${character}"`;
  throw new FormulaSourceError(`unexpected character ${displayed}`, offset);
}

function matchAt(pattern: RegExp, source: string, offset: number): string {
  pattern.lastIndex = offset;
  return pattern.exec(source)?.[0] ?? "";
}

const escapes: Readonly<Record<string, string>> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
const escapeSequence =
  /\\(?:([0-3][0-7]{2})|([xX][\da-fA-F]{2}|u[\da-fA-F]{4}|u\{[\da-fA-F]{1,6}\}|U[\da-fA-F]{8})|(.))/g;

/** The value of a text token. */
export function decodeText({ text, offset }: Token): string {
  if (text.startsWith("`")) return text.slice(1, -1).replaceAll("``", "`");
  return text.slice(/^b/i.test(text) ? 2 : 1, -1).replace(escapeSequence, (_, octal, hex, character) => {
    const point = octal ? Number.parseInt(octal, 8) : Number.parseInt(hex?.replace(/^.\{?/, ""), 16);
    if (point <= 0x10ffff) return String.fromCodePoint(point);
    const decoded = escapes[character] ?? ("\\\"'`?".includes(character) ? character : undefined);
    if (decoded === undefined) throw new FormulaSourceError("this text has an invalid escape sequence", offset);
    return decoded;
  });
}

export function decodeNumber({ text, offset }: Token): number {
  const value = Number(text.replaceAll("_", ""));
  if (!Number.isFinite(value)) throw new FormulaSourceError(`${text} is not a number that a formula can hold`, offset);
  return value;
}
