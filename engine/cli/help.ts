// Help in kubectl's layout, plain and within 80 columns. citty's own is coloured even in a pipe, and never wraps.
import type { Command, Flag, Program } from "./command.ts";
import { getAliases, getNamedFlags } from "./flags.ts";
import { wrapText } from "./text.ts";

const WIDTH = 80;
const MAX_TERM_WIDTH = 28;

function formatDefinitions(title: string, rows: [term: string, description: string][]): string[] {
  if (rows.length === 0) return [];
  const width = Math.min(Math.max(...rows.map(([term]) => term.length)), MAX_TERM_WIDTH);
  const margin = " ".repeat(width + 4);
  const lines = rows.flatMap(([term, description]) => {
    const [first, ...rest] = wrapText(description, WIDTH - margin.length);
    const head = term.length > width ? [`  ${term}`, margin + first] : [`  ${term.padEnd(width)}  ${first}`];
    return [...head, ...rest.map((line) => margin + line)];
  });
  return ["", `${title}:`, ...lines.map((line) => line.trimEnd())];
}

function formatExamples(lines: string[] = []): string[] {
  return lines.length === 0 ? [] : ["", "Examples:", ...lines.map((line) => `  ${line}`)];
}

function formatFlagRow([name, flag]: [string, Flag]): [string, string] {
  const short = getAliases(flag).find((alias) => alias.length === 1);
  const isBoolean = flag.type === "boolean";
  const hint = isBoolean ? "" : ` ${flag.valueHint ?? ("options" in flag ? flag.options?.join("|") : "VALUE")}`;
  const defaultText = flag.default ? ` (default ${flag.default})` : "";
  const flagName = isBoolean && flag.default === true ? `--[no-]${name}` : `--${name}`;
  return [`${short ? `-${short}, ` : "    "}${flagName}${hint}`, `${flag.description ?? ""}${defaultText}`];
}

export function formatProgramHelp(program: Program): string {
  const commands = Object.entries(program.commands).map(([name, { summary }]): [string, string] => [name, summary]);
  return [
    ...wrapText(program.description, WIDTH),
    ...["", "Usage:", `  ${program.name} COMMAND [flags]`],
    ...formatDefinitions("Commands", commands),
    ...formatExamples(program.examples),
    ...["", `Run "${program.name} COMMAND --help" for a command's flags.`],
  ].join("\n");
}

export function formatCommandHelp(program: Program, name: string, command: Command): string {
  const flags = command.args ?? {};
  const positionals = Object.entries(flags)
    .filter(([, flag]) => flag.type === "positional")
    .map(([key, flag]) => ({ ...flag, term: `${flag.valueHint ?? key.toUpperCase()}${flag.multiple ? "..." : ""}` }));
  const usage = positionals.map(({ term, required }) => (required === false ? `[${term}]` : term));
  const argumentRows = positionals.map(({ term, description = "" }): [string, string] => [term, description]);
  return [
    ...wrapText(command.meta?.description ?? program.commands[name]?.summary ?? "", WIDTH),
    ...["", "Usage:", `  ${[program.name, name, ...usage].join(" ")} [flags]`],
    ...formatExamples(command.examples),
    ...formatDefinitions("Arguments", argumentRows),
    ...formatDefinitions("Flags", getNamedFlags(flags).map(formatFlagRow)),
  ].join("\n");
}
