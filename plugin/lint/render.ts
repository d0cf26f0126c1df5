import { isAbsolute, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { RULES } from "../../engine/admission/rules/registry.ts";
import { escapeControlCharacters } from "../../engine/cli/text.ts";
import { formatCount } from "../../engine/util/messages.ts";
import type { Severity } from "../../engine/util/severity.ts";
import { VERSION } from "../../engine/util/version.ts";
import type { Colors } from "../cli/terminal.ts";
import { STDIN } from "../manifests/files.ts";
import type { LintFinding, LintResult } from "./result.ts";

const COLORS = { error: "red", warning: "yellow", note: "cyan" } as const;

export function getSummary({ findings, objects }: LintResult): Record<"objects" | `${Severity}s`, number> {
  const countFindings = (severity: Severity): number => findings.filter((item) => item.severity === severity).length;
  return { objects, errors: countFindings("error"), warnings: countFindings("warning"), notes: countFindings("note") };
}

function formatObject({ kind, name }: LintFinding): string {
  return kind && `${kind}/${name}`;
}

/** One line, in the form that editors and CI logs turn into a link. */
export function formatFinding(finding: LintFinding, colors: Colors, label: string = finding.severity): string {
  const { file, line, column, namespace, severity, path, message } = finding;
  const location = file === undefined ? namespace : `${file === STDIN ? "<stdin>" : file}:${line}:${column}`;
  const subject = escapeControlCharacters(`${formatObject(finding)} ${path}`.trim());
  const parts = [escapeControlCharacters(location ?? ""), colors[COLORS[severity]](label), subject];
  return [...parts, escapeControlCharacters(message)].filter(Boolean).join(": ");
}

export function formatText(result: LintResult, colors: Colors): string[] {
  const { objects, errors, warnings, notes } = getSummary(result);
  const counts = [formatCount(errors, "error"), formatCount(warnings, "warning")];
  if (notes > 0) counts.push(formatCount(notes, "note"));
  const summary = result.findings.length > 0 ? counts.join(", ") : "no problems";
  const lines = result.findings.map((item) => `${formatFinding(item, colors)} ${colors.dim(`[${item.rule}]`)}`);
  return [...lines, `${formatCount(objects, "KEDA object")} checked: ${summary}`];
}

/** Code scanning expects a path relative to the repository root, which is CI's working directory. */
function toUri(file: string): string {
  const path = file === STDIN ? "stdin" : relative(".", file);
  const isOutside = isAbsolute(path) || path.startsWith(`..${sep}`);
  return isOutside ? pathToFileURL(file).href : path.split(sep).map(encodeURIComponent).join("/");
}

function toSarifLocation(finding: LintFinding): object {
  const { file, line: startLine, column: startColumn, namespace } = finding;
  if (file !== undefined) {
    return { physicalLocation: { artifactLocation: { uri: toUri(file) }, region: { startLine, startColumn } } };
  }
  return { logicalLocations: [{ fullyQualifiedName: [namespace, formatObject(finding)].filter(Boolean).join("/") }] };
}

export function toSarif({ findings }: LintResult): object {
  const rules = Object.entries(RULES).map(([id, { summary }]) => ({ id, shortDescription: { text: summary } }));
  const results = findings.map((finding) => ({
    ruleId: finding.rule,
    level: finding.severity,
    message: { text: [`${formatObject(finding)} ${finding.path}`.trim(), finding.message].filter(Boolean).join(": ") },
    locations: [toSarifLocation(finding)],
  }));
  const tool = { driver: { name: "kubectl-keda", version: VERSION, rules } };
  const runs = [{ tool, columnKind: "utf16CodeUnits", results }];
  return { $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs };
}
