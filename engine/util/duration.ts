export type DurationUnits = Readonly<Record<string, number>>;

export const GO_UNITS_MS: DurationUnits = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5 };

/** Like `parseGoDuration`, but an integer with no unit is multiplied by `defaultUnitMs`. */
export function parseDuration(text: string, defaultUnitMs = 1, unitsMs = GO_UNITS_MS): number | undefined {
  return /^\d+$/.test(text) ? Number(text) * defaultUnitMs : parseGoDuration(text, unitsMs);
}

/** Parses Go's syntax (`1m30s`) to milliseconds. Only zero needs no unit. */
export function parseGoDuration(text: string, unitsMs = GO_UNITS_MS): number | undefined {
  if (/^0+$/.test(text)) return 0;
  const parts = [...text.matchAll(/(\d+(?:\.\d*)?|\.\d+)([a-zµ]{1,2})/gy)];
  const totalMs = parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * Number(unitsMs[unit]), 0);
  return text && parts.map(([part]) => part).join("") === text && !Number.isNaN(totalMs) ? totalMs : undefined;
}
