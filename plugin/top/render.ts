import { addExcess, EXCESS_CAUSES, type Excess, sumExcess } from "../../engine/explain/excess.ts";
import { RETAINED_HOURS } from "../../engine/explain/tracked-state.ts";
import { fitTable, formatNotes, wrapWithHangingIndent } from "../cli/layout.ts";
import type { Terminal } from "../cli/terminal.ts";
import { formatShortName } from "../cluster/objects.ts";
import type { RankedItem, Ranking } from "./ranking.ts";

function formatHours(hours: number): string {
  return hours.toFixed(hours < 10 ? 2 : 0);
}

/** The largest first. */
function formatCauses(excess: Excess, formatAmount: (amount: number) => string): string {
  return EXCESS_CAUSES.filter((cause) => excess[cause])
    .sort((a, b) => (excess[b] ?? 0) - (excess[a] ?? 0))
    .map((cause) => `${cause === "busyPods" ? "busy pods" : cause} ${formatAmount(excess[cause] ?? 0)}`)
    .join(", ");
}

function getCells(item: RankedItem): string[] {
  const { namespace = "", replicaHours, replicaHoursByCause, excessReplicas, excessReplicasByCause } = item;
  const causes = replicaHours
    ? formatCauses(replicaHoursByCause, formatHours)
    : formatCauses(excessReplicasByCause, (count) => `${count} now`);
  const hours = replicaHours === null ? "?" : formatHours(replicaHours);
  return [namespace, formatShortName(item), hours, `${excessReplicas}`, causes];
}

export function renderRanking({ items, notes }: Ranking, isAllNamespaces: boolean, terminal: Terminal): string[] {
  if (items.length === 0) return ["No replicas above demand are known.", ...formatNotes(notes, terminal)];
  const rows = [["NAMESPACE", "NAME", "REPLICA-HOURS", "NOW", "CAUSES"], ...items.map(getCells)];
  const table = fitTable(isAllNamespaces ? rows : rows.map((row) => row.slice(1)), terminal.width).flat();
  const hours = items.reduce((sum, item) => addExcess(sum, item.replicaHoursByCause), {} as Excess);
  const total = `${formatHours(sumExcess(hours))} replica-hours above demand in the last ${RETAINED_HOURS}h: ${formatCauses(hours, formatHours)}.`;
  const footer = sumExcess(hours) > 0 ? ["", ...wrapWithHangingIndent("", total, terminal.width)] : [];
  return [...table, ...footer, ...formatNotes(notes, terminal)];
}
