import type { HistoryReading } from "../../engine/api/scaling-history.ts";
import { formatValue, formatWithUnit } from "../../engine/explain/format.ts";
import { formatClockTime, formatTimeZone } from "../cli/clock-time.ts";
import { formatNotes, formatTable, wrapWithHangingIndent } from "../cli/layout.ts";
import type { Terminal } from "../cli/terminal.ts";
import type { HistoryItem, ObjectHistory } from "./read.ts";

const LABELS = new Map([
  ["failure", "failing"],
  ["recovery", "recovered"],
  ["fallbackEnd", "fallback"],
  ["pause", "paused"],
  ["resume", "resumed"],
]);

function formatChange({ type, from, to }: HistoryItem): string {
  return to === null ? (LABELS.get(type) ?? type) : `${from ?? "?"} → ${to}`;
}

function formatReading({ name, value, target, unit = "" }: HistoryReading): string {
  if (value === undefined) return `${name}: no value`;
  return `${name}: ${formatWithUnit(value, unit)}${target === undefined ? "" : `, target ${formatValue(target, unit)}`}`;
}

export function formatReason({ type, reason, manager }: HistoryItem): string {
  return type === "pause" && manager ? `${reason}, by field manager ${manager}` : reason;
}

export function renderHistory({ items, notes }: ObjectHistory, terminal: Terminal): string[] {
  const { colors, width } = terminal;
  if (items.length === 0) return ["No changes are recorded.", ...formatNotes(notes, terminal)];
  // The last cell is a placeholder for the reason, which is wrapped separately.
  const rows = items.map((item) => [formatClockTime(Date.parse(item.at)), formatChange(item), "|"]);
  const titles = [`TIME (${formatTimeZone(Date.now())})`, "CHANGE", "|"];
  const [header, ...prefixes] = formatTable([titles, ...rows], 2).map((line) => line.slice(0, -1));
  const body = items.flatMap((item, index) => {
    const prefix = prefixes[index] ?? "";
    const reason = wrapWithHangingIndent(prefix, formatReason(item), width);
    const readings = (item.readings ?? []).flatMap((reading) =>
      wrapWithHangingIndent(" ".repeat(prefix.length), formatReading(reading), width),
    );
    return [
      ...reason.map((line) => (item.type === "failure" ? colors.red(line) : line)),
      ...readings.map((line) => colors.dim(line)),
    ];
  });
  return [`${header}REASON`, ...body, ...formatNotes(notes, terminal)];
}
