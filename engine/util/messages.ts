// Message helpers with no imports.

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** "a, b and c". Intl.ListFormat would load the locale data, which takes longer than most commands do. */
export function formatList(items: readonly string[], conjunction: "and" | "or" = "and"): string {
  return items.length < 2 ? (items[0] ?? "") : `${items.slice(0, -1).join(", ")} ${conjunction} ${items.at(-1)}`;
}

/** "1 partition", "2 partitions". */
export function formatCount(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
