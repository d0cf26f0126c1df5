const DECIMAL_EXPONENTS: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const QUANTITY = /^([+-]?(?:\d+\.?\d*|\.\d+))(?:([KMGTPE])i|[eE]([+-]?\d+)|([numkMGTPE]))?$/;

/** A Kubernetes quantity (`250m`, `1.5Gi`) in whole units, or undefined when the text is not one. */
export function parseQuantity(quantity: string | number): number | undefined {
  if (typeof quantity === "number") return quantity;
  const [, digits, binary, exponent, decimal = ""] = QUANTITY.exec(quantity.trim()) ?? [];
  if (digits === undefined) return undefined;
  if (binary) return Number(digits) * 1024 ** ("KMGTPE".indexOf(binary) + 1);
  return Number(`${digits}e${exponent ?? DECIMAL_EXPONENTS[decimal] ?? 0}`);
}
