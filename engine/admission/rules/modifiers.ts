import { isResourceTrigger } from "../../api/scalable.ts";
import type { ScaledObjectSpec } from "../../api/scaled-object.ts";
import defer * as formulas from "../../formula/formula.ts";
import { parseDecimal } from "../../util/decimal.ts";
import { type FieldPath, type FindingReporter, sanitizeForMessage } from "../finding.ts";

const MODIFIERS: FieldPath = ["spec", "advanced", "scalingModifiers"];

function checkFormula(source: string, { triggers }: ScaledObjectSpec, report: FindingReporter): void {
  const variables = triggers.flatMap((trigger) => (trigger.name && !isResourceTrigger(trigger) ? [trigger.name] : []));
  let used: Set<string>;
  try {
    used = new Set(formulas.compileFormula(source, variables).names);
  } catch (error) {
    if (!(error instanceof formulas.FormulaError)) throw error;
    report("error", "formula", [...MODIFIERS, "formula"], error.message);
    return;
  }
  for (const [index, trigger] of triggers.entries()) {
    const { name } = trigger;
    if (isResourceTrigger(trigger) || (name && used.has(name))) continue;
    const reason = name
      ? `the formula does not use ${sanitizeForMessage(name)}`
      : "a formula can use only a trigger that has a name";
    const message = `${reason}, so this trigger does not affect the replica count`;
    report("warning", "formula", ["spec", "triggers", index, "name"], message);
  }
}

export function checkModifiers(spec: ScaledObjectSpec, report: FindingReporter): void {
  const { formula, target = "", activationTarget, metricType } = spec.advanced?.scalingModifiers ?? {};
  if (!formula && !target && !activationTarget && !metricType) return;
  const reportError = (field: string, message: string): void =>
    report("error", "formula", [...MODIFIERS, field], message);
  if (formula) checkFormula(formula, spec, report);
  else reportError("formula", "scalingModifiers needs a formula, such as (a + b) / 2 over triggers named a and b");
  if ((parseDecimal(target) ?? 0) <= 0) {
    const actual = target && `, not "${sanitizeForMessage(target)}"`;
    reportError("target", `target must be a number above 0, such as "10"${actual}`);
  }
  if (activationTarget && parseDecimal(activationTarget) === undefined) {
    reportError("activationTarget", `activationTarget must be a number, not "${sanitizeForMessage(activationTarget)}"`);
  }
}
