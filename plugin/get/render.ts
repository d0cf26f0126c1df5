import { formatValue, formatWithUnit } from "../../engine/explain/format.ts";
import { formatSince } from "../cli/clock-time.ts";
import { fitTable, formatNotes, formatTable, wrapWithHangingIndent } from "../cli/layout.ts";
import type { Terminal } from "../cli/terminal.ts";
import { formatShortName } from "../cluster/objects.ts";
import type { ListItem, Listing } from "./listing.ts";
import { groupProblems } from "./problems.ts";

export interface TableOptions {
  isWide: boolean;
  isAllNamespaces: boolean;
}

/** In the order in which a narrow terminal omits them. */
const OPTIONAL_COLUMNS = ["METRIC", "DESIRED", "READY", "SCALED-BY"];
const MAX_NAMES_PER_GROUP = 5;
const PROBLEM_MARGIN = 13;
const KEDA_NOTE = "KEDA does not show since when a trigger fails, or who overwrites a count.";

export function formatListTable(items: ListItem[], options: TableOptions, terminal: Terminal): string[] {
  const { isWide, isAllNamespaces } = options;
  const columns: [title: string, isShown: boolean, cell: (item: ListItem) => string][] = [
    ["NAMESPACE", isAllNamespaces, ({ namespace = "" }) => namespace],
    ["NAME", true, formatShortName],
    ["REPLICAS", true, ({ currentReplicas }) => `${currentReplicas ?? "?"}`],
    ["DESIRED", true, ({ desiredReplicas }) => `${desiredReplicas ?? "?"}`],
    ["READY", true, ({ kind, readyReplicas }) => `${readyReplicas ?? (kind === "ScaledJob" ? "-" : "?")}`],
    ["METRIC", true, ({ metric, unit }) => (metric === null ? "?" : formatValue(metric, unit))],
    ["RANGE", isWide, ({ minReplicas, maxReplicas }) => `${minReplicas}-${maxReplicas}`],
    ["WORKLOAD", isWide, ({ workload = "Jobs" }) => workload],
    ["TRIGGERS", isWide, ({ triggers }) => triggers.join(",")],
    ["SCALED-BY", new Set(items.map(({ scaledBy }) => scaledBy)).size > 1, ({ scaledBy }) => scaledBy],
    ["STATE", true, ({ state }) => state],
    ["REASON", true, ({ reason }) => reason],
  ];
  const displayed = columns.filter(([, isShown]) => isShown);
  const rows = [displayed.map(([title]) => title), ...items.map((item) => displayed.map(([, , cell]) => cell(item)))];
  // In a pipe and with -o wide each object stays on one line, for grep.
  const isFitted = terminal.isInteractive && !isWide;
  const blocks = isFitted ? fitTable(rows, terminal.width, OPTIONAL_COLUMNS) : formatTable(rows).map((line) => [line]);
  const { red, yellow } = terminal.colors;
  const stateColors: Partial<Record<string, typeof red>> = { Failing: red, Fallback: yellow, Unknown: yellow };
  return blocks.flatMap((lines, index) =>
    lines.map((line) => stateColors[items[index - 1]?.state ?? ""]?.(line) ?? line),
  );
}

/** `items` includes those without a problem, for the total. */
export function formatProblems({ items, notes }: Listing, options: TableOptions, terminal: Terminal): string[] {
  const { colors, width } = terminal;
  const now = Date.now();
  const formatBlock = (text: string, label = ""): string[] =>
    wrapWithHangingIndent(label.padEnd(PROBLEM_MARGIN), text, width);
  const groups = groupProblems(items, ({ problems }) => problems).flatMap(({ type, cause, since, members }) => {
    const listed = options.isWide ? members : members.slice(0, MAX_NAMES_PER_GROUP);
    const names = listed.map(({ item, detail }) => {
      const name = `${options.isAllNamespaces ? `${item.namespace}/` : ""}${formatShortName(item)}`;
      return detail ? `${name} (${detail})` : name;
    });
    const omitted =
      members.length > listed.length ? ` and ${members.length - listed.length} more (-o wide lists all)` : "";
    const count = formatWithUnit(members.length, "objects");
    const [first = "", ...rest] = formatBlock(cause, type);
    return [
      (type === "capped" || type === "pending" ? colors.yellow : colors.red)(type) + first.slice(type.length),
      ...rest,
      ...formatBlock(since ? `${count}, ${formatSince(Date.parse(since), now)}` : count),
      ...formatBlock(names.join(", ") + omitted).map((line) => colors.dim(line)),
      "",
    ];
  });
  const affectedCount = items.filter(({ problems }) => problems.length > 0).length;
  const total = formatWithUnit(items.length, "objects");
  const kedaNotes = items.some(({ scaledBy }) => scaledBy === "keda") ? [KEDA_NOTE] : [];
  return [
    ...groups,
    affectedCount > 0 ? `Problems in ${affectedCount} of ${total}.` : `No problems in ${total}.`,
    ...formatNotes([...notes, ...kedaNotes], terminal),
  ];
}
