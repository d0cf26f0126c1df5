// A simulation as a picture: a panel each for the arrivals, the replicas and the wait.
import { escapeControlCharacters } from "../../engine/cli/text.ts";
import { formatDuration, formatNumber } from "../../engine/explain/format.ts";
import { buildPanels, describeLoad, formatWait, type Panel } from "./render.ts";
import type { SimulationReport } from "./report.ts";

const PLOT = { left: 60, width: 800, height: 130, spacing: 175 };
const LINE_HEIGHT = 20;
const TICK_COUNT = 4;
/** Okabe and Ito's palette, which is distinct under color blindness. */
const COLORS = ["#0072b2", "#d55e00", "#009e73"];

function renderText(x: number, y: number, text: string, attributes = ""): string {
  const escaped = escapeControlCharacters(text).replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
  return `<text x="${x}" y="${y}"${attributes && ` ${attributes}`}>${escaped}</text>`;
}

function renderPanel({ title, peak, series }: Panel, top: number): string[] {
  const toY = (value: number): number => Math.round(10 * (top + (1 - value / (peak || 1)) * PLOT.height)) / 10;
  return [
    renderText(PLOT.left, top - 10, title, 'font-weight="bold"'),
    ...[0, peak / 2, peak].flatMap((value) => [
      `<path d="M${PLOT.left} ${toY(value)}h${PLOT.width}" stroke="#d0d7de"/>`,
      renderText(PLOT.left - 6, toY(value) + 4, formatNumber(value), 'text-anchor="end"'),
    ]),
    ...series.map(({ values }, index) => {
      const toX = (point: number): string => (PLOT.left + (point * PLOT.width) / values.length).toFixed(1);
      const steps = values.map((value, point) => `V${toY(value)}H${toX(point + 1)}`).join("");
      const color = series.length > 1 ? COLORS[index] : "#57606a";
      return `<path d="M${PLOT.left} ${toY(values[0] ?? 0)}${steps}" fill="none" stroke="${color}" stroke-width="1.3"/>`;
    }),
  ];
}

export function renderSimulationSvg(report: SimulationReport): string {
  const panels = buildPanels(report);
  const firstTop = (report.results.length + 3.5) * LINE_HEIGHT;
  const axisY = firstTop + (panels.length - 1) * PLOT.spacing + PLOT.height + LINE_HEIGHT;
  const legend = report.results.map(({ label, p99WaitSeconds, replicaSeconds, scaleChanges }, index) => {
    const text = `${label}: p99 wait ${formatWait(p99WaitSeconds)}, ${replicaSeconds} replica-seconds, ${scaleChanges} changes`;
    return renderText(PLOT.left, (index + 2.3) * LINE_HEIGHT, text, `fill="${COLORS[index]}"`);
  });
  const ticks = Array.from({ length: TICK_COUNT + 1 }, (_, tick) => {
    const label = formatDuration((report.load.seconds * 1000 * tick) / TICK_COUNT);
    return renderText(PLOT.left + (PLOT.width * tick) / TICK_COUNT, axisY, label, 'text-anchor="middle"');
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 ${axisY + 12}" font-family="sans-serif" font-size="13">`,
    '<rect width="100%" height="100%" fill="white"/>',
    renderText(PLOT.left, LINE_HEIGHT + 2, describeLoad(report), 'font-weight="bold"'),
    ...legend,
    ...panels.flatMap((panel, index) => renderPanel(panel, firstTop + index * PLOT.spacing)),
    ...ticks,
    "</svg>",
  ].join("\n");
}
