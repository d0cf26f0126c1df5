// citty parses the arguments. This layer adds what kubectl has and citty lacks: errors for unknown flags and missing
// values, repeated flags, and `-o=json`.
import { parseArgs } from "citty";
import { formatSuggestion } from "../util/closest-match.ts";
import type { Flag, Flags, FlagValues } from "./command.ts";

export function getAliases(flag: Flag): string[] {
  return "alias" in flag ? [flag.alias ?? []].flat() : [];
}

export function getNamedFlags(flags: Flags): [string, Flag][] {
  return Object.entries(flags).filter(([, flag]) => flag.type !== "positional");
}

export function findFlag(flags: Flags, flagName: string): [string, Flag] | undefined {
  return getNamedFlags(flags).find(([name, flag]) => name === flagName || getAliases(flag).includes(flagName));
}

type FlagUse = [name: string, value?: string];

/** Validates one argument that starts with a dash. Returns the flag in it that takes a value, if any. */
function checkFlag(flags: Flags, arg: string, nextArg: string | undefined): FlagUse | undefined {
  const [, rawName = arg, suffix = ""] = /^(--[^=]*|-.)(.*)$/s.exec(arg) ?? [];
  const [name, flag] = findFlag(flags, rawName.replace(/^--?/, "")) ?? [];
  if (arg.startsWith("--no-") && findFlag(flags, arg.slice(5))?.[1].type === "boolean") return undefined;
  const [typedName = arg] = arg.split("=");
  // `-namespace x` would otherwise be parsed as `-n amespace`.
  if (!name || !flag || (typedName.length > 3 && findFlag(flags, typedName.slice(1)))) {
    const names = getNamedFlags(flags).map(([item]) => item);
    throw new Error(`unknown flag ${typedName}${formatSuggestion(typedName.replace(/^-+/, ""), names, "--")}`);
  }
  if (flag.type === "boolean") {
    if (/^(=true|=false|)$/.test(suffix)) return undefined;
    if (!suffix.startsWith("=")) return checkFlag(flags, `-${suffix}`, nextArg);
    throw new Error(`${rawName} takes no value but true or false, not "${suffix.slice(1)}"`);
  }
  const value = suffix ? suffix.replace(/^=/, "") : nextArg;
  if (value === undefined || (!suffix && /^-\D/.test(value))) throw new Error(`${rawName} needs a value`);
  if ("options" in flag && flag.options?.includes(value) === false) {
    const suggestion = formatSuggestion(value, flag.options);
    throw new Error(`${rawName} takes ${flag.options.join(", ")}, not "${value}"${suggestion}`);
  }
  return [name, value];
}

export function parseFlags<T extends Flags>(flags: T, argv: string[]): FlagValues<T> {
  const args = [...argv];
  const uses: FlagUse[] = [];
  for (const [index, arg] of argv.entries()) {
    if (arg === "--") break;
    const isNegativeValue = /^-\d/.test(arg) && argv[index - 1]?.startsWith("-");
    if (!/^-./.test(arg) || isNegativeValue) continue;
    const use = checkFlag(flags, arg, argv[index + 1]);
    if (use) uses.push(use);
    args[index] = arg.replace(/^-(\w)=/, (_, short) => `--${findFlag(flags, short)?.[0]}=`);
  }
  const parsed = parseArgs(args, flags);
  const positionals = Object.values(flags).filter(({ type }) => type === "positional");
  if (parsed._.length > positionals.length && !positionals.at(-1)?.multiple) {
    throw new Error(`unexpected argument "${parsed._[positionals.length]}"`);
  }
  const values: Record<string, unknown> = { ...parsed };
  for (const [name, { type }] of Object.entries(flags).filter(([, flag]) => flag.multiple)) {
    const repeated = uses.filter(([item]) => item === name).map(([, value]) => value);
    values[name] = type === "positional" ? parsed._.slice(positionals.length - 1) : repeated;
  }
  return values as FlagValues<T>;
}
