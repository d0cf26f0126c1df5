// Renders a report. Its strings are untrusted, so every line passes through `escapeControlCharacters`.
import { isResourceTrigger } from "../../engine/api/scalable.ts";
import { escapeControlCharacters, wrapText } from "../../engine/cli/text.ts";
import { formatHeadline } from "../../engine/explain/build.ts";
import { formatAge, formatDuration, formatNumber, formatValue, formatWithUnit } from "../../engine/explain/format.ts";
import { isHypothetical } from "../../engine/explain/input.ts";
import type { Report, TriggerRow } from "../../engine/explain/report.ts";
import { formatTable, wrapWithHangingIndent } from "../cli/layout.ts";
import type { Terminal } from "../cli/terminal.ts";
import { renderChart } from "./chart.ts";

const MARGIN = 10;
const RECENT_CHANGES = 5;

type Colorize = (text: string) => string;

/** Items under one label in the left margin. */
function renderSection(label: string, items: string[][], colorize: Colorize): string[] {
  const blank = " ".repeat(MARGIN);
  return items.flat().map((line, index) => (index === 0 ? colorize(label) + blank.slice(label.length) : blank) + line);
}

/** The no-break spaces keep each number on the line of its label. */
function renderSubtitle(report: Report): string {
  const { kind, namespace, name, workload, minReplicas, maxReplicas, readyReplicas, currentReplicas } = report;
  const ready = readyReplicas !== undefined && currentReplicas ? `, ${readyReplicas}\u00a0ready` : "";
  const object = `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
  return `${object}${workload ? ` → ${workload}` : ""}, min\u00a0${minReplicas}, max\u00a0${maxReplicas}${ready}`;
}

function getCells(row: TriggerRow, report: Report): string[] {
  const { isActive, metric, target, unit, desiredReplicas, comparison, arithmetic } = row;
  const isResource = isResourceTrigger(row);
  const isInput = report.formula !== undefined && row !== report.formula && !isResource;
  const active = isActive === null ? "?" : `${isActive ? "yes" : "no"}${comparison ? ` (${comparison})` : ""}`;
  const suffix = row.metricType === "AverageValue" && unit !== "replicas" ? " each" : "";
  const waitTarget = row.wait?.demand && `${formatDuration(row.wait.targetSeconds * 1000)} wait`;
  const desired =
    desiredReplicas === null ? "?" : `${desiredReplicas}${arithmetic && unit !== "replicas" ? ` (${arithmetic})` : ""}`;
  return [
    row.name,
    isResource || isInput ? "-" : active,
    metric === null ? (row.error ? "failing" : "?") : formatWithUnit(metric, unit),
    isInput || unit === "replicas" ? "-" : (waitTarget ?? (target === null ? "?" : formatValue(target, unit) + suffix)),
    isInput ? "-" : desired,
  ];
}

function renderDetails(row: TriggerRow, report: Report, { colors, width }: Terminal): string[] {
  const details = row.evidence.map(
    ({ label, value }) => `${label} ${typeof value === "number" ? formatNumber(value) : value}`,
  );
  const age = row.readAt && report.source !== "what-if" && formatAge(Date.parse(row.readAt), Date.parse(report.at));
  const lastRead = age && `${row.error ? "last attempt" : "read"} ${age}`;
  const description = [row.subject === row.name ? "" : row.subject, lastRead].filter(Boolean).join(", ");
  const line =
    row === report.formula ? `${row.evidence[0]?.value}` : [description, details.join(", ")].filter(Boolean).join(": ");
  const renderBlock = (text: string | null | undefined, prefix: string, colorize: Colorize): string[] =>
    text ? wrapWithHangingIndent(`    ${prefix}`, text, width).map((item) => colorize(item)) : [];
  return [
    ...renderBlock([line, row.activity, row.caveat].filter(Boolean).join("; "), "", colors.dim),
    ...renderBlock(row.error, "error: ", colors.red),
    ...renderBlock(row.remedy, "to fix: ", colors.yellow),
  ];
}

function renderTriggerTable(report: Report, terminal: Terminal): string[] {
  const { colors, width } = terminal;
  const rows = report.formula ? [...report.triggers, report.formula] : report.triggers;
  if (rows.length === 0) return [];
  // The history records each metric and target, but no activity or proposal.
  const selectColumns = (row: string[]): string[] =>
    report.source === "history" ? row.toSpliced(1, 1).slice(0, -1) : row;
  const titles = selectColumns(["TRIGGER", "ACTIVE", "METRIC", "TARGET", "ASKS FOR"]);
  const cells = rows.map((row) => selectColumns(getCells(row, report)));
  const tables = [3, 2].map((gap) => formatTable([titles, ...cells], gap));
  const [head, ...lines] = tables.find((table) => table.every(({ length }) => length + 2 <= width)) ?? [];
  const body = rows.flatMap((row, index) => {
    const [name, ...rest] = cells[index] as string[];
    // Too wide for columns: each row becomes a sentence.
    const sentence = `${name}: ${rest.map((cell, column) => `${titles[column + 1]?.toLowerCase()} ${cell}`).join(", ")}`;
    const marker = row.isWinner ? "▸ " : "  ";
    const displayed = head ? [marker + lines[index]] : wrapWithHangingIndent(marker, sentence, width);
    const styled = row.isWinner ? displayed.map((line) => colors.bold(line)) : displayed;
    return [...styled, ...renderDetails(row, report, terminal)];
  });
  return head ? [colors.dim(`  ${head}`), ...body] : body;
}

function renderReasoning(report: Report, { colors, width }: Terminal): string[] {
  const availableWidth = width - MARGIN;
  const digits = Math.max(0, ...report.steps.map(({ replicas }) => `${replicas}`.length));
  // Steps are omitted if none changed the triggers' proposal.
  const isPlain = report.steps.every(({ kind }) => kind === "trigger" || kind === "formula");
  const steps = (isPlain ? [] : report.steps).map(({ replicas, text }) =>
    wrapWithHangingIndent(`${`${replicas}`.padStart(digits)}  `, text, availableWidth),
  );
  const renderPlain = (text: string): string[] => wrapWithHangingIndent("", text, availableWidth);
  return [
    ...report.problems.flatMap(({ cause, remedy }) => [
      ...renderSection("Problem", cause === report.reason ? [] : [renderPlain(cause)], colors.red),
      ...renderSection("To fix", remedy ? [renderPlain(remedy)] : [], colors.yellow),
    ]),
    ...renderSection(report.kind === "ScaledJob" ? "New Jobs" : "Steps", steps, colors.bold),
    ...renderSection("Next", report.next.map(renderPlain), colors.bold),
  ];
}

function renderHistory(report: Report, { colors, width }: Terminal): string[] {
  const recent = report.history.slice(-RECENT_CHANGES).reverse();
  const now = Date.parse(report.at);
  // The last cell is a placeholder for the reason, which is wrapped separately.
  const rows = recent.map(({ at, from, to }) => [formatAge(Date.parse(at), now), `${from ?? ""} → ${to}`.trim(), "|"]);
  const prefixes = formatTable(rows, 2).map((line) => line.slice(0, -1));
  const items = recent.map(({ reason }, index) => wrapWithHangingIndent(prefixes[index] ?? "", reason, width - MARGIN));
  return renderSection("Recent", items, colors.bold);
}

function renderFindings(report: Report, { colors, width }: Terminal): string[] {
  const styles = { error: ["Error", colors.red], warning: ["Warning", colors.yellow] } as const;
  return report.findings.flatMap(({ severity, path, message }) => {
    const [label, colorize] = styles[severity as keyof typeof styles] ?? ["Note", colors.bold];
    return renderSection(label, [wrapWithHangingIndent("", `${path}: ${message}`, width - MARGIN)], colorize);
  });
}

export function renderReport(report: Report, terminal: Terminal): string[] {
  const { colors, width } = terminal;
  const hasProblems = report.problems.length > 0 || report.triggers.some(({ error }) => error);
  const colorize = hasProblems ? colors.red : isHypothetical(report.source) ? colors.cyan : colors.green;
  // In a pipe the headline stays on one line, for `head -1`.
  const headlineWidth = terminal.isInteractive ? width : Number.POSITIVE_INFINITY;
  const [first = "", ...rest] = wrapText(escapeControlCharacters(formatHeadline(report)), headlineWidth);
  const headline = [first.replace(/^[^:]*/, (count) => colorize(count)), ...rest].map((line) => colors.bold(line));
  const formatDimmed = (text: string): string[] =>
    wrapWithHangingIndent("", text, width).map((line) => colors.dim(line));
  const blocks = [
    [...headline, ...formatDimmed(renderSubtitle(report)).map((line) => line.replaceAll("\u00a0", " "))],
    renderTriggerTable(report, terminal),
    renderReasoning(report, terminal),
    renderChart(report, terminal, MARGIN),
    renderHistory(report, terminal),
    renderFindings(report, terminal),
    formatDimmed(report.sourceNotes.join(" ")),
  ];
  return blocks.filter(({ length }) => length > 0).flatMap((block, index) => (index === 0 ? block : ["", ...block]));
}
