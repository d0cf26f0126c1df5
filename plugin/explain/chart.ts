// The metric and the replicas over time, in block characters.
import { formatAge, formatValue } from "../../engine/explain/format.ts";
import type { Report } from "../../engine/explain/report.ts";
import type { Terminal } from "../cli/terminal.ts";

const BLOCKS = " ▁▂▃▄▅▆▇█";
const ROW_COUNT = 2;
const MAX_WIDTH = 100;

type PlotPoint = [at: number, value: number | null];

/** Each column shows the highest value that held during it, so that no peak is lost. */
export function buildColumns(points: PlotPoint[], end: number, count: number): (number | null)[] {
  const start = points[0]?.[0] ?? end;
  const step = Math.max(1, end - start) / count;
  const result = new Array<number | null>(count).fill(null);
  for (const [index, [at, value]] of points.entries()) {
    if (value === null) continue;
    const first = Math.min(Math.floor((at - start) / step), count - 1);
    const last = Math.max(first, Math.ceil(((points[index + 1]?.[0] ?? end) - start) / step) - 1);
    for (let column = first; column <= Math.min(last, count - 1); column++) {
      result[column] = Math.max(result[column] ?? value, value);
    }
  }
  return result;
}

/** One line for each of `rowCount` rows, from the top. */
export function renderBars(values: (number | null)[], peak: number, rowCount: number): string[] {
  return Array.from({ length: rowCount }, (_, row) => {
    const below = (rowCount - 1 - row) * 8;
    const renderCell = (value: number | null): string => {
      if (value === null || value <= 0) return below > 0 ? " " : value === null ? "?" : "·";
      return BLOCKS[Math.min(Math.max(Math.ceil((value / peak) * rowCount * 8) - below, 0), 8)] as string;
    };
    return values.map(renderCell).join("");
  });
}

/** Returns no lines if both series are constant. */
export function renderChart(report: Report, { colors, width }: Terminal, margin: number): string[] {
  const first = report.chart.findIndex(({ metric }) => metric !== null);
  const points = report.chart.slice(Math.max(0, first));
  if (new Set(points.map(({ metric, replicas }) => `${metric} ${replicas}`)).size < 2) return [];
  const now = Date.parse(report.at);
  const { unit = "" } = report.formula ?? report.triggers.find(({ isWinner }) => isWinner) ?? report.triggers[0] ?? {};
  const series = [
    { label: "metric", key: "metric", unit, colorize: colors.cyan },
    { label: report.kind === "ScaledJob" ? "Jobs" : "replicas", key: "replicas", unit: "", colorize: colors.green },
  ] as const;
  const peaks = series.map(({ key }) => Math.max(0, ...points.map((point) => point[key] ?? 0)));
  const peakLabels = series.map(({ unit }, index) => `max ${formatValue(peaks[index] ?? 0, unit)}`);
  const count = Math.min(width - margin - Math.max(...peakLabels.map(({ length }) => length)) - 2, MAX_WIDTH);
  const [metric = [], replicas = []] = series.map(({ label, key, unit, colorize }, index) => {
    const values = points.map((point): PlotPoint => [Date.parse(point.at), point[key]]);
    const [title, peak] = [colors.dim(label.padEnd(margin)), peaks[index] ?? 0];
    if (values.every(([, value]) => value === peak)) return [`${title}constant at ${formatValue(peak, unit)}`];
    const [top = "", bottom = ""] = renderBars(buildColumns(values, now, count), peak, ROW_COUNT);
    return [`${" ".repeat(margin)}${colorize(top)} ${colors.dim(peakLabels[index])}`, title + colorize(bottom)];
  });
  const since = formatAge(Date.parse(points[0]?.at ?? report.at), now);
  return [...metric, "", ...replicas, " ".repeat(margin) + colors.dim(`${since.padEnd(count - 3)}now`)];
}
