import { dump } from "js-yaml";
import { escapeControlCharacters } from "../../../engine/cli/text.ts";
import { formatWithUnit } from "../../../engine/explain/format.ts";
import { formatTable, wrapWithHangingIndent } from "../../cli/layout.ts";
import type { Terminal } from "../../cli/terminal.ts";
import { isBlocker, type MigrationFinding } from "./finding.ts";
import type { MigrationReport } from "./report.ts";

const PREFIX_WIDTH = 11;
/** Leaves room for the other two columns in 80, beside a namespace name of 63 characters. */
const COLUMN_GAP = 2;

function formatFindings(title: string, findings: MigrationFinding[], { colors, width }: Terminal): string[] {
  if (findings.length === 0) return [];
  const lines = findings.flatMap(({ severity, object, message, remedy }) => {
    const label = `  ${severity}`;
    const [first = "", ...rest] = wrapWithHangingIndent(
      label.padEnd(PREFIX_WIDTH),
      object ? `${object}: ${message}` : message,
      width,
    );
    const advice = remedy ? wrapWithHangingIndent(" ".repeat(PREFIX_WIDTH), `to fix: ${remedy}`, width) : [];
    return [
      (severity === "blocker" ? colors.red : colors.yellow)(label) + first.slice(label.length),
      ...rest,
      ...advice,
    ];
  });
  return ["", title, ...lines];
}

function formatResult(isReady: boolean): string {
  return isReady ? "go" : "no-go";
}

export function formatMigrationReport(
  { ready, namespaces, cluster, values }: MigrationReport,
  terminal: Terminal,
): string[] {
  const rows = namespaces.map((item) => [item.name, String(item.objectCount), formatResult(item.ready)]);
  const yaml = dump(values, { lineWidth: terminal.width - 2, noRefs: true })
    .trimEnd()
    .split("\n");
  const blockerCount = [...cluster, ...namespaces.flatMap(({ findings }) => findings)].filter(isBlocker).length;
  const readyCount = namespaces.filter((item) => item.ready).length;
  return [
    ...formatTable([["NAMESPACE", "OBJECTS", "RESULT"], ...rows], COLUMN_GAP),
    ...namespaces.flatMap(({ name, findings }) =>
      formatFindings(`Namespace ${escapeControlCharacters(name)}`, findings, terminal),
    ),
    ...formatFindings("Cluster", cluster, terminal),
    "",
    ...(Object.keys(values).length > 0
      ? ["Chart values:", ...yaml.map((line) => `  ${escapeControlCharacters(line)}`)]
      : ["Chart values: the defaults"]),
    "",
    `${formatResult(ready)}: ${formatWithUnit(blockerCount, "blockers")}; ${readyCount} of ${formatWithUnit(namespaces.length, "namespaces")} can move`,
  ];
}
