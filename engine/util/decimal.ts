/** Parses text as Go does. Undefined if it is not a finite decimal number. */
export function parseDecimal(text: string): number | undefined {
  const isDecimal = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text);
  return isDecimal && Number.isFinite(Number(text)) ? Number(text) : undefined;
}
