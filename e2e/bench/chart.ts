// Replicas over time as an SVG, a line for each system.
import type { ReplicaChange } from "./workloads.ts";

const PLOT = { left: 45, top: 30, width: 640, height: 200 };
const COLORS = ["#1a7f37", "#bc4c00", "#0969da"];

export function renderReplicaChart(lines: Map<string, ReplicaChange[]>): string {
  const all = [...lines.values()].flat();
  const seconds = Math.ceil(Math.max(...all.map(({ at }) => at)) / 15) * 15 + 15;
  const max = Math.max(...all.map(({ count }) => count));
  const toX = (at: number): number => Math.round(PLOT.left + (at / seconds) * PLOT.width);
  const toY = (count: number): number => Math.round(PLOT.top + (1 - count / max) * PLOT.height);
  const renderText = (left: number, top: number, label: string | number, overrides = 'text-anchor="middle"'): string =>
    `<text x="${left}" y="${top}" ${overrides}>${label}</text>`;
  const listTicks = (end: number, step: number): number[] =>
    Array.from({ length: end / step + 1 }, (_, at) => at * step);

  const parts = [
    "<title>Replicas after a burst of messages</title>",
    '<rect width="100%" height="100%" fill="white"/>',
    ...listTicks(max, 10).flatMap((count) => [
      `<path d="M${toX(0)} ${toY(count)}H${toX(seconds)}" stroke="#d0d7de"/>`,
      renderText(toX(0) - 20, toY(count) + 4, count),
    ]),
    ...listTicks(seconds, 15).map((at) => renderText(toX(at), toY(0) + 20, `${at} s`)),
    renderText(toX(0), 16, "replicas"),
    ...[...lines].flatMap(([name, changes], index) => {
      const steps = changes.map(({ at, count }) => `H${toX(at)}V${toY(count)}`).join("");
      const color = COLORS[index];
      return [
        `<path d="M${toX(0)} ${toY(0)}${steps}H${toX(seconds)}" fill="none" stroke="${color}" stroke-width="2.5"/>`,
        renderText(toX(changes.at(-1)?.at ?? 0) + 8, toY(max) + 20, name, `fill="${color}" font-weight="bold"`),
      ];
    }),
  ];
  const frame = 'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 265" font-family="sans-serif" font-size="13"';
  return `<svg ${frame}>\n${parts.join("\n")}\n</svg>\n`;
}
