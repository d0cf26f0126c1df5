// docs/triggers.md, from the trigger modules and the list of authentication providers.
import { AUTH_PROVIDERS } from "../engine/credentials/providers/registry.ts";
import type { Parameter, ParameterSource, TriggerDefinition } from "../engine/triggers/definition.ts";
import { KEDA_TRIGGER_TYPES } from "../engine/triggers/keda-types.ts";
import { findTrigger, TRIGGERS } from "../engine/triggers/registry.ts";

export const REFERENCE_FILE: URL = new URL("../docs/triggers.md", import.meta.url);

const SOURCE_LETTERS: Record<ParameterSource, string> = { metadata: "M", env: "E", auth: "A" };

const formatCode = (text: string): string => `\`${text}\``;
const formatCodes = (texts: readonly string[]): string => texts.map(formatCode).join(", ");
const formatLink = (type: string): string => `[${formatCode(type)}](#${type})`;

function formatRow(...cells: string[]): string {
  return `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
}

function formatTable(headings: string[], rows: string[]): string {
  return [formatRow(...headings), `|${"---|".repeat(headings.length)}`, ...rows].join("\n");
}

function formatParameterRow(name: string, parameter: Parameter): string {
  const { type, doc, from = ["metadata"], required, aliases, deprecated } = parameter;
  const description = [
    doc,
    aliases && `Also read as ${formatCodes(aliases)}.`,
    deprecated && `Deprecated: ${deprecated}`,
  ];
  const absent = required ? "required" : parameter.default ? formatCode(parameter.default) : "";
  const sources = from.map((source) => SOURCE_LETTERS[source]).join(" ");
  return formatRow(formatCode(name), type.description ?? "", absent, sources, description.filter(Boolean).join(" "));
}

function getRows({ parameters }: TriggerDefinition): Map<string, string> {
  return new Map(Object.entries(parameters).map(([name, parameter]) => [name, formatParameterRow(name, parameter)]));
}

/** A type that has most of an earlier one's parameters lists only how it differs. */
function formatParameterParts(definition: TriggerDefinition, earlier: TriggerDefinition[]): string[] {
  const own = getRows(definition);
  const getAddedRows = (base: TriggerDefinition): string[] =>
    [...own].flatMap(([name, text]) => (getRows(base).get(name) === text ? [] : text));
  const getMissingNames = (base: TriggerDefinition): string[] =>
    Object.keys(base.parameters).filter((name) => !own.has(name));
  const getDistance = (base: TriggerDefinition): number => getAddedRows(base).length + getMissingNames(base).length;
  const [base] = earlier
    .filter((item) => getDistance(item) < own.size * 0.45)
    .sort((a, b) => getDistance(a) - getDistance(b));
  const rows = base ? getAddedRows(base) : [...own.values()];
  const listing = rows.length > 0 ? [formatTable(["Parameter", "Type", "Default", "From", "Meaning"], rows)] : [];
  if (!base) return listing;
  const without = getMissingNames(base).length > 0 ? `, without ${formatCodes(getMissingNames(base))}` : "";
  return [
    `It has the parameters of ${formatLink(base.type)}${without}${rows.length > 0 ? ", and these:" : "."}`,
    ...listing,
  ];
}

function formatSection(definition: TriggerDefinition, index: number): string[] {
  const { type, doc, identities } = definition;
  const identity = identities ? ` Pod identities: ${formatCodes(identities)}.` : "";
  return [`## ${type}`, doc + identity, ...formatParameterParts(definition, TRIGGERS.slice(0, index))];
}

export function renderReferencePage(): string {
  const providers = AUTH_PROVIDERS.map(({ field, resolve, doc }) =>
    formatRow(formatCode(field), resolve ? "yes" : "no", doc),
  );
  const parts = [
    "# Triggers",
    "<!-- Written by `make generate` from engine/triggers. -->",
    `**Supported:** ${TRIGGERS.map(({ type }) => formatLink(type)).join(", ")}.`,
    `**In KEDA 2.20, and not supported:** ${formatCodes(KEDA_TRIGGER_TYPES.filter((type) => !findTrigger(type)))}.`,
    "[Credentials](authentication.md) can come from these providers. One that is not supported is refused by name.",
    formatTable(["Provider", "Supported", ""], providers),
    "In the tables below, **From** says where a parameter may be given, and the first place that has it wins: " +
      "**M** in `metadata`, **E** in the container variable that `NAMEFromEnv` names, **A** in a TriggerAuthentication. " +
      "[Testing](testing.md#what-the-triggers-are-tested-against) says which types have met the real service.",
    ...TRIGGERS.flatMap(formatSection),
  ];
  return `${parts.join("\n\n")}\n`;
}
