// Suppresses findings by rule: in every object with --ignore, and in one with an annotation.
import type { Finding } from "../../engine/admission/finding.ts";
import { RULES } from "../../engine/admission/rules/registry.ts";
import { ANNOTATIONS } from "../../engine/api/annotations.ts";
import type { KubeObject } from "../../engine/api/common.ts";
import { splitList } from "../../engine/triggers/parameters/types.ts";
import { formatSuggestion } from "../../engine/util/closest-match.ts";

export function parseIgnoreFlags(values: string[]): string[] {
  const rules = values.flatMap(splitList);
  const unknown = rules.find((rule) => !Object.hasOwn(RULES, rule));
  if (unknown !== undefined)
    throw new Error(`--ignore: there is no rule "${unknown}"${formatSuggestion(unknown, Object.keys(RULES))}`);
  return rules;
}

export function removeIgnoredFindings({ metadata }: KubeObject, findings: Finding[]): Finding[] {
  const text = metadata.annotations?.[ANNOTATIONS.lintIgnore];
  const rules = typeof text === "string" ? splitList(text) : [];
  return findings.filter(({ rule }) => !rules.includes(rule));
}
