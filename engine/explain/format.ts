// Formats numbers and times for display.

// Intl's formatters are avoided because they take tens of milliseconds to load.
export function formatNumber(value: number): string {
  const size = Math.abs(value);
  return String(Number(size >= 1 ? value.toFixed(size >= 1000 ? 0 : 2) : value.toPrecision(3)));
}

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

/** A value in its unit: "40 messages", "85%", "1.5 GiB". */
export function formatWithUnit(value: number, unit: string): string {
  if (unit === "%") return `${formatNumber(value)}%`;
  if (unit === "bytes") {
    const power = Math.min(Math.floor(Math.log2(Math.max(1, value)) / 10), BYTE_UNITS.length - 1);
    return `${formatNumber(value / 1024 ** power)} ${BYTE_UNITS[power]}`;
  }
  return `${formatNumber(value)} ${value === 1 ? unit.replace(/^([\w ]+)s$/, "$1").replace(/ie$/, "y") : unit}`.trim();
}

/** Omits a unit that is a word, for use beside a value that shows it. */
export function formatValue(value: number, unit: string): string {
  return unit === "%" || unit === "bytes" ? formatWithUnit(value, unit) : formatNumber(value);
}

const TIME_UNITS = Object.entries({ d: 86_400, h: 3600, m: 60, s: 1 });

/** The two largest units: "3m12s", "2d4h". */
export function formatDuration(ms: number): string {
  let seconds = Math.max(0, Math.round(ms / 1000));
  const parts = TIME_UNITS.map(([unit, size]) => {
    const count = Math.floor(seconds / size);
    seconds %= size;
    return count > 0 ? `${count}${unit}` : "";
  });
  const first = parts.findIndex(Boolean);
  return first < 0 ? "0s" : parts.slice(first, first + 2).join("");
}

/** At least "1s". */
export function formatTimeLeft(until: number, now: number): string {
  return formatDuration(Math.max(1000, until - now));
}

export function formatAge(at: number, now: number): string {
  return now - at < 1500 ? "just now" : `${formatDuration(now - at)} ago`;
}

export function formatTimestamp(at: number): string {
  return new Date(at).toISOString();
}
