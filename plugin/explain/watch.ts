// `explain -w`. A pipe gets a new report whenever the fingerprint changes.
import type { Report } from "../../engine/explain/report.ts";
import { serializeValue } from "../cli/output.ts";
import { getTerminal } from "../cli/terminal.ts";
import { removeDurations, watchValue } from "../cli/watch.ts";
import { renderReport } from "./render.ts";

const MAX_CHART_POINTS = 900;

/** Excludes durations, so that a countdown is not a change. */
function getReportFingerprint(report: Report): string {
  const { currentReplicas, desiredReplicas, source, triggers, formula, steps, problems, reason } = report;
  const pollResults = [...triggers, formula].map((row) => [row?.metric, row?.isActive, row?.error]);
  const texts = [reason, ...problems.map(({ cause }) => cause)].map(removeDurations);
  return JSON.stringify([currentReplicas, desiredReplicas, source, pollResults, steps.map(({ kind }) => kind), texts]);
}

/** KEDA stores no past samples, so the chart shows those that this command has collected. */
function appendChartPoint(report: Report, previous: Report | undefined): Report {
  if (report.source !== "keda" || report.currentReplicas === null) return report;
  const { metric = null } =
    report.formula ?? report.triggers.find(({ isWinner }) => isWinner) ?? report.triggers[0] ?? {};
  const point = { at: report.at, metric, replicas: report.currentReplicas };
  return { ...report, chart: [...(previous?.chart ?? []).slice(-MAX_CHART_POINTS), point] };
}

export function watchReport(explain: () => Promise<Report>, format: "json" | "yaml" | undefined): Promise<never> {
  const render = (report: Report): string[] =>
    format ? [serializeValue(report, format)] : renderReport(report, getTerminal());
  return watchValue<Report>({
    load: async (previous) => appendChartPoint(await explain(), previous),
    renderScreen: format ? undefined : render,
    renderChange(report, previous) {
      if (previous && getReportFingerprint(report) === getReportFingerprint(previous)) return [];
      return [...(previous && format !== "json" ? ["---"] : []), ...render(report)];
    },
  });
}
