// Turns a change to one mapping into the smallest changes to its text. The `yaml` package's CST is not used: it would be a
// second, slower parser beside js-yaml, and its helpers replace scalars but do not insert, rename or delete keys.
import type { FieldEdit } from "../../engine/admission/normalize.ts";
import { findEntry, type YamlEntry, type YamlNode } from "./yaml-ast.ts";

export interface TextEdit {
  start: number;
  end: number;
  text: string;
}

type YamlValue = NonNullable<FieldEdit["value"]>;

export interface MappingChange {
  mapping: YamlNode;
  /** Each removed key, with its old value. */
  removed: Map<string, unknown>;
  set: Map<string, YamlValue>;
}

const PLAIN_WORD = /^(?!(y|n|yes|no|on|off|true|false|null)$)[a-z]+$/i;

export class YamlEditor {
  readonly #newline: string;

  constructor(private readonly text: string) {
    this.#newline = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
  }

  computeEdits({ mapping, removed, set }: MappingChange): TextEdit[] {
    const added = [...set].filter(([key]) => !findEntry(mapping, key));
    const existing = [...set].filter(([key]) => findEntry(mapping, key));
    const textEdits = existing.map(([key, value]) => this.#replaceValue(findEntry(mapping, key) as YamlEntry, value));
    // A removed key and an added key with the same value are a rename, which keeps the position and comment.
    let anchor = findEntry(mapping, "metadata") ?? mapping.entries?.[0];
    const deleted: YamlEntry[] = [];
    for (const [key, old] of removed) {
      const entry = findEntry(mapping, key) as YamlEntry;
      const index = added.findIndex(
        ([, value]) => String(old) === (typeof value === "string" ? value : Object.values(value)[0]),
      );
      const [successor] = index < 0 ? [] : added.splice(index, 1);
      if (successor) textEdits.push(...this.#rename(entry, ...successor, typeof old === "string"));
      else deleted.push(entry);
      if (successor) anchor = entry;
    }
    if (anchor && deleted.includes(anchor)) anchor = mapping.entries?.find((entry) => !deleted.includes(entry));
    return [
      ...added.map(([key, value]) => this.#insert(mapping, anchor, key, value)),
      ...textEdits,
      ...deleted.map((entry) => this.#delete(entry, deleted)),
    ];
  }

  #getLineStart(offset: number): number {
    return this.text.lastIndexOf(this.#newline.at(-1) as string, offset - 1) + 1;
  }

  #getIndent({ key }: YamlEntry): string {
    return this.text.slice(this.#getLineStart(key.start), key.start).replace(/\S/g, " ");
  }

  #startsLine({ start }: YamlNode): boolean {
    let before = start - 1;
    while (this.text[before] === " " || this.text[before] === "\t") before--;
    return before < 0 || /[\r\n]/.test(this.text[before] as string);
  }

  #matchAt(pattern: RegExp, offset: number): string {
    pattern.lastIndex = offset;
    return pattern.exec(this.text)?.[0] ?? "";
  }

  /** Beside a quoted key, as in JSON, everything is quoted. */
  #formatScalar(text: string, sibling: YamlEntry | undefined): string {
    return sibling?.key.isPlain && PLAIN_WORD.test(text) ? text : JSON.stringify(text);
  }

  /** The text that follows a key's colon. */
  #formatAfterColon(value: YamlValue, sibling: YamlEntry | undefined): string {
    if (typeof value === "string") return ` ${this.#formatScalar(value, sibling)}`;
    const pairs = Object.entries(value).map(
      ([key, text]) => `${this.#formatScalar(key, sibling)}: ${this.#formatScalar(text, sibling)}`,
    );
    if (!sibling || sibling.parent.isFlow) return ` {${pairs.join(", ")}}`;
    return pairs.map((pair) => `${this.#newline}${this.#getIndent(sibling)}  ${pair}`).join("");
  }

  #getColonEnd({ key }: YamlEntry): number {
    return key.end + this.#matchAt(/\s*:/y, key.end).length;
  }

  #getValueEnd(entry: YamlEntry): number {
    const { start, end, isBlockScalar } = entry.value;
    if (start < 0) return this.#getColonEnd(entry);
    return isBlockScalar ? start + this.text.slice(start, end).trimEnd().length : end;
  }

  #replaceValue(entry: YamlEntry, value: YamlValue): TextEdit {
    const { start, isBlockScalar } = entry.value;
    const end = this.#getValueEnd(entry);
    const isInPlace = typeof value === "string" && start >= 0 && !isBlockScalar;
    if (isInPlace) return { start, end, text: this.#formatScalar(value, entry) };
    return { start: this.#getColonEnd(entry), end, text: this.#formatAfterColon(value, entry) };
  }

  #rename(entry: YamlEntry, key: string, value: YamlValue, wasString: boolean): TextEdit[] {
    const renamed = { start: entry.key.start, end: entry.key.end, text: this.#formatScalar(key, entry) };
    return wasString && typeof value === "string" ? [renamed] : [renamed, this.#replaceValue(entry, value)];
  }

  #insert(mapping: YamlNode, before: YamlEntry | undefined, key: string, value: YamlValue): TextEdit {
    const pair = `${this.#formatScalar(key, before)}:${this.#formatAfterColon(value, before)}`;
    if (!before) return { start: mapping.start + 1, end: mapping.start + 1, text: pair };
    const { isFlow } = before.parent;
    const gap = isFlow && !this.#startsLine(before.key) ? " " : this.#newline + this.#getIndent(before);
    return { start: before.key.start, end: before.key.start, text: `${pair}${isFlow ? "," : ""}${gap}` };
  }

  /** A comment on the line stays. */
  #delete(entry: YamlEntry, deleted: YamlEntry[]): TextEdit {
    const { key, parent } = entry;
    let end = this.#getValueEnd(entry);
    const siblings = parent.entries ?? [];
    const isLast = siblings.slice(siblings.indexOf(entry)).every((item) => deleted.includes(item));
    const beforeComma = this.text.slice(0, key.start).trimEnd().length - 1;
    if (parent.isFlow && isLast && this.text[beforeComma] === ",") return { start: beforeComma, end, text: "" };
    end += this.#matchAt(parent.isFlow && !isLast ? /\s*,[ \t]*/y : /[ \t]*/y, end).length;
    if (!this.#startsLine(key) || !/^[\r\n]?$/.test(this.text[end] ?? "")) return { start: key.start, end, text: "" };
    // The preceding newline is deleted, so a file without a final newline stays that way.
    return { start: this.#getLineStart(key.start) - this.#newline.length, end, text: "" };
  }
}

/** Duplicate edits, which aliases can produce, are applied once. */
export function applyTextEdits(text: string, textEdits: TextEdit[]): string {
  const distinct = new Map(textEdits.map((edit) => [`${edit.start} ${edit.end} ${edit.text}`, edit]));
  let result = "";
  let offset = 0;
  for (const textEdit of [...distinct.values()].sort((a, b) => a.start - b.start || a.end - b.end)) {
    result += text.slice(offset, textEdit.start) + textEdit.text;
    offset = Math.max(offset, textEdit.end);
  }
  return result + text.slice(offset);
}
