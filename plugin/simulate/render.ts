// A simulation as text: a table of the policies, and a row of block characters for each series.
import { formatDuration, formatNumber } from "../../engine/explain/format.ts";
import { formatTable, wrapWithHangingIndent } from "../cli/layout.ts";
import type { Terminal } from "../cli/terminal.ts";
import { renderBars } from "../explain/chart.ts";
import { type PolicyOutcome, resampleSeries, type SimulationReport } from "./report.ts";

const MAX_CHART_WIDTH = 120;

export interface Panel {
  title: string;
  peak: number;
  series: { label: string; values: number[] }[];
}

/** The series of a panel share its scale. */
export function buildPanels({ arrivalsPerSecond, results }: SimulationReport): Panel[] {
  const panels = {
    "Arrivals per second": [{ label: "load", values: arrivalsPerSecond }],
    Replicas: results.map(({ label, series }) => ({ label, values: series.replicas })),
    "Longest wait in seconds": results.map(({ label, series }) => ({ label, values: series.waitSeconds })),
  };
  return Object.entries(panels).map(([title, series]) => ({
    title,
    series,
    peak: Math.max(...series.flatMap(({ values }) => values)),
  }));
}

export function formatWait(seconds: number): string {
  return seconds < 10 ? `${seconds.toFixed(1)}s` : formatDuration(seconds * 1000);
}

export function describeLoad({ name, load }: SimulationReport): string {
  const { description, seconds, messages, serviceTimeSeconds, startupSeconds } = load;
  const worker = `${formatNumber(serviceTimeSeconds)}s per message, ${formatNumber(startupSeconds)}s to start`;
  return `${name} under ${description}: ${messages} messages in ${formatDuration(seconds * 1000)}, ${worker}`;
}

export function formatOutcomes(outcomes: PolicyOutcome[]): string[] {
  const rows = outcomes.map(({ label, p50WaitSeconds, p99WaitSeconds, replicaSeconds, workSeconds, scaleChanges }) => [
    label,
    formatWait(p50WaitSeconds),
    formatWait(p99WaitSeconds),
    `${replicaSeconds}`,
    replicaSeconds > 0 ? `${Math.min(100, Math.round((100 * workSeconds) / replicaSeconds))}%` : "-",
    `${scaleChanges}`,
  ]);
  return formatTable([["POLICY", "P50 WAIT", "P99 WAIT", "REPLICA-SECONDS", "BUSY", "CHANGES"], ...rows]);
}

export function renderSimulation(report: SimulationReport, { colors, width }: Terminal): string[] {
  const margin = Math.max(...report.results.map(({ label }) => label.length)) + 3;
  const columnCount = Math.min(width - margin, MAX_CHART_WIDTH);
  const chart = buildPanels(report).flatMap(({ title, peak, series }) => [
    `${title}, up to ${formatNumber(peak)}`,
    ...series.map(({ label, values }) => {
      const [bars = ""] = renderBars(resampleSeries(values, columnCount), peak, 1);
      return colors.dim(`  ${label}`.padEnd(margin)) + colors.cyan(bars);
    }),
  ]);
  return [
    ...wrapWithHangingIndent("", describeLoad(report), width),
    "",
    ...formatOutcomes(report.results),
    "",
    ...chart,
    colors.dim(`${" ".repeat(margin)}0${formatDuration(report.load.seconds * 1000).padStart(columnCount - 1)}`),
    ...(report.notes.length > 0 ? [""] : []),
    ...report.notes.flatMap((note) => wrapWithHangingIndent("Note: ", note, width)),
  ];
}
