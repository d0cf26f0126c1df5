import { formatWithUnit } from "../../engine/explain/format.ts";
import { formatNotes, wrapWithHangingIndent } from "../cli/layout.ts";
import type { Terminal } from "../cli/terminal.ts";
import { formatShortName } from "../cluster/objects.ts";
import type { DiffItem } from "./compare.ts";

export function renderDiff(items: DiffItem[], notes: string[], terminal: Terminal): string[] {
  const { colors, width } = terminal;
  const hasSeveralNamespaces = new Set(items.map(({ namespace }) => namespace)).size > 1;
  const changed = items.filter(({ isChanged }) => isChanged);
  const rows = changed.flatMap((item) => {
    const { namespace, currentReplicas, desiredReplicas, reason } = item;
    const name = `${hasSeveralNamespaces ? `${namespace}/` : ""}${formatShortName(item)}`;
    const colorize = desiredReplicas === null || desiredReplicas < (currentReplicas ?? 0) ? colors.red : colors.green;
    const change = wrapWithHangingIndent("", `${name} ${currentReplicas ?? "?"} → ${desiredReplicas ?? "?"}`, width);
    return [...change.map((line) => colorize(line)), ...wrapWithHangingIndent("    ", reason, width)];
  });
  const total = formatWithUnit(items.length, "objects");
  const summary =
    changed.length > 0
      ? ["", `${changed.length} of ${total} would change count, once every timer has expired.`]
      : [`No count would change in ${total}.`];
  return [...rows, ...summary, ...formatNotes(notes, terminal)];
}
