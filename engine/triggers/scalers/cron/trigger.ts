import { defineTrigger, type MetricSample, type TriggerDefinition } from "../../definition.ts";
import { param } from "../../parameters/param.ts";
import { findRepeatedBoundary } from "./alternation.ts";
import { hasNextRun, schedule, timeZone } from "./schedule.ts";
import { getWindowAt } from "./window.ts";

const METRIC_NAME_ESCAPES: Record<string, string> = { " ": "", "*": "x", "/": "Sl", "?": "Qm", ",": "Cm" };

const REPEAT_WARNINGS = {
  start: "start fires twice with no end in between: the window is open from the first start, and on KEDA from the last",
  end: "end fires twice with no start in between: the window closes at the first end, and on KEDA at the last",
};

function toMetricNamePart(raw = ""): string {
  return raw.trim().replace(/[ */?,]/g, (symbol) => METRIC_NAME_ESCAPES[symbol] ?? symbol);
}

export const cron: TriggerDefinition = defineTrigger({
  type: "cron",
  doc:
    "Keeps at least `desiredReplicas` from each `start` until the first `end` after it. " +
    "A time that daylight saving skips takes effect when the clock jumps.",
  parameters: {
    timezone: param.custom(timeZone, "The time zone of `start` and `end`.", { required: true }),
    start: param.custom(schedule, "When the window opens.", { required: true }),
    end: param.custom(schedule, "When it closes.", { required: true }),
    desiredReplicas: param.integer("The minimum replica count while it is open, above 0.", { required: true }),
  },
  example: { metadata: { timezone: "Europe/Berlin", start: "0 8 * * 1-5", end: "0 18 * * 1-5", desiredReplicas: "3" } },

  validate({ start, end, timezone, desiredReplicas }, { owner, trigger, report }) {
    if (start && end && (start.timezone ?? timezone) === (end.timezone ?? timezone)) {
      const repeated = findRepeatedBoundary(start.fields, end.fields);
      if (trigger.metadata.start?.trim() === trigger.metadata.end?.trim()) {
        report("error", "end", "end is the same as start: write the time at which the window closes");
      } else if (start.fields === end.fields) {
        report("warning", "end", "end is the same schedule as start, so the window never closes");
      } else if (repeated && hasNextRun(start.fields) && hasNextRun(end.fields)) {
        report("warning", repeated, REPEAT_WARNINGS[repeated]);
      }
    }
    if (desiredReplicas !== undefined && desiredReplicas < 1) {
      const advice = "write the window in which the workload runs, and set minReplicaCount to 0 to stop it outside";
      report("error", "desiredReplicas", `desiredReplicas must be above 0, since a window sets a minimum: ${advice}`);
    }
    if (start && !hasNextRun(start.fields)) report("warning", "start", "start names a date that never occurs");
    if (end && !hasNextRun(end.fields)) report("warning", "end", "end names a date that never occurs");
    if (owner.hasFormula) return;
    if (desiredReplicas !== undefined && desiredReplicas > owner.maxReplicas) {
      const message = `desiredReplicas is ${desiredReplicas}, but maxReplicaCount allows only ${owner.maxReplicas}`;
      report("warning", "desiredReplicas", message);
    }
    if (trigger.metricType === "Value" && desiredReplicas !== 1) {
      const message = "metricType Value multiplies the replicas by desiredReplicas at every sync: remove it";
      report("warning", ["metricType"], message);
    }
  },

  getMetricSpec: (_, { metadata }) => ({
    name: `cron-${metadata.timezone?.trim()}-${toMetricNamePart(metadata.start)}-${toMetricNamePart(metadata.end)}`,
    target: 1,
    description: "the cron window",
    unit: "replicas",
    isBacklog: true,
    isReplicaCount: true,
  }),

  readAt(values, now): MetricSample {
    const { isOpen, until } = getWindowAt(values, now);
    const changesAt = Number.isFinite(until) ? until : undefined;
    const suffix = changesAt ? ` until ${new Date(changesAt).toISOString().replace(".000", "")}` : "";
    const activity = { active: isOpen, reason: `the cron window is ${isOpen ? "open" : "closed"}${suffix}` };
    return { value: isOpen ? values.desiredReplicas : 0, activity, details: [], changesAt };
  },
});
