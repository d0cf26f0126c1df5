// Computes the steady-state count for given metric values.
import { parseQuantity } from "../api/quantity.ts";
import type { ScalingConfig } from "../scaling/config.ts";
import { computeSteadyState } from "../scaling/decide.ts";
import type { PollResult } from "../scaling/decision.ts";
import { computeJobDecision, type JobConfig, type JobDecision } from "../scaling/jobs.ts";
import type { TriggerConfig } from "../scaling/trigger-config.ts";
import { formatSuggestion } from "../util/closest-match.ts";
import { formatTimestamp, formatWithUnit } from "./format.ts";
import type { ExplainInput } from "./input.ts";

export interface SimulationInput {
  config: ScalingConfig | JobConfig;
  pollResults: readonly PollResult[];
  /** For a ScaledJob, the unfinished Jobs. */
  replicas: number;
  at: number;
  source: "what-if" | "probe";
}

const WAIT_TARGET_NOTE =
  "This ignores the wait target, which depends on rates: kubectl keda simulate shows its effect.";

/** Matches a configured name, then an index, then a type. */
function findTrigger(triggers: TriggerConfig[], selector: string): TriggerConfig {
  const exactMatch =
    triggers.find(({ variable }) => variable === selector) ?? triggers.find(({ index }) => `${index}` === selector);
  const matches = exactMatch ? [exactMatch] : triggers.filter(({ type }) => type === selector);
  if (matches.length === 1) return matches[0] as TriggerConfig;
  const list = (matches.length > 1 ? matches : triggers).map(({ index, name }) => `${index} (${name})`).join(", ");
  if (matches.length > 1) throw new Error(`--set: "${selector}" could be any of ${list}; give its index`);
  const names = /^\d+$/.test(selector) ? [] : triggers.map(({ name }) => name);
  throw new Error(`--set: no trigger "${selector}" among ${list}${formatSuggestion(selector, names)}`);
}

function buildSimulatedResult(trigger: TriggerConfig, text: string, live: PollResult, at: number): PollResult {
  if (text === "error") return { ok: false, at, error: "the read fails (given with --set)" };
  const value = parseQuantity(trigger.metric?.unit === "%" ? text.replace(/%$/, "") : text);
  if (value === undefined || !Number.isFinite(value)) {
    throw new Error(`--set: ${trigger.name} takes a number, a quantity such as 512Mi, or "error"; not "${text}"`);
  }
  // The source's own target and replica cap, such as its partition count, still apply.
  const { target, replicaCap } = live?.ok ? live : { target: undefined, replicaCap: undefined };
  return { ok: true, at, value, target, replicaCap, details: [], warning: "given with --set" };
}

/** `overrides` are `TRIGGER=VALUE`. */
export function applyMetricOverrides(
  triggers: TriggerConfig[],
  pollResults: readonly PollResult[],
  overrides: string[],
  at: number,
): PollResult[] {
  const result = triggers.map(({ index }) => pollResults[index]);
  for (const override of overrides) {
    const [, selector, text] = /^(.+)=(.*)$/s.exec(override) ?? [];
    if (selector === undefined || text === undefined) throw new Error(`--set takes TRIGGER=VALUE, not "${override}"`);
    const trigger = findTrigger(triggers, selector);
    result[trigger.index] = buildSimulatedResult(trigger, text.trim(), pollResults[trigger.index], at);
  }
  return result;
}

export function simulateDecision({ config, pollResults, replicas, at, source }: SimulationInput): ExplainInput {
  const from = formatWithUnit(replicas, config.kind === "ScaledJob" ? "Jobs" : "replicas");
  const prefix = source === "probe" ? "Read from this machine" : "What-if";
  const time = formatTimestamp(at).replace(/\.\d+/, "");
  const note = `${prefix}, from ${from} at ${time}: where it settles once every timer has run out. Nothing was changed.`;
  const common = { at, source, sourceNotes: [note], problems: [], history: [], chart: [], nextReadAt: [] };
  if (config.kind === "ScaledObject") {
    if (config.targetWaitMs !== undefined) common.sourceNotes.push(WAIT_TARGET_NOTE);
    const observed = { pollResults, replicas, readyReplicas: replicas };
    return { ...common, kind: config.kind, config, observed, decision: computeSteadyState(config, observed, at) };
  }
  const computeDecision = (running: number): JobDecision =>
    computeJobDecision(config, pollResults, { running, pending: 0 }, { waitUntil: 0 }, at).decision;
  let decision = computeDecision(replicas);
  if (decision.steps.at(-1)?.kind === "min") {
    // The first batch only reaches minReplicaCount; the second serves the work.
    const second = computeDecision(replicas + decision.create);
    const create = decision.create + second.create;
    const steps = [...second.steps, { kind: "min" as const, from: second.create, to: create }];
    decision = { ...second, running: replicas, create, steps };
  }
  return { ...common, kind: config.kind, config, pollResults, decision };
}
