import { formatSuggestion } from "../util/closest-match.ts";
import { loadCommand, type Program } from "./command.ts";
import { parseFlags } from "./flags.ts";
import { EXIT_CODE_ERROR, writeStderr, writeStdout } from "./output.ts";
import { escapeControlCharacters } from "./text.ts";

function isHelpRequested(argv: string[]): boolean {
  const flags = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
  return flags.includes("--help") || flags.includes("-h");
}

/** Flags may come before the command, as in `kubectl keda -n shop get`, so a word that follows one may be its value. */
function findCommandIndex(program: Program, argv: string[]): number {
  const mayBeValue = (index: number): boolean => /^(-[^-]|--[^=]+)$/.test(argv[index - 1] ?? "");
  const firstWordIndex = argv.findIndex((arg, index) => !arg.startsWith("-") && !mayBeValue(index));
  if (Object.hasOwn(program.commands, argv[firstWordIndex] ?? "")) return firstWordIndex;
  const known = argv.findIndex((arg) => Object.hasOwn(program.commands, arg));
  return known >= 0 && (firstWordIndex < 0 || known < firstWordIndex) ? known : firstWordIndex;
}

async function dispatchCommand(program: Program, rawArgs: string[]): Promise<unknown> {
  const argv = rawArgs[0] === "help" ? [...rawArgs.slice(1), "--help"] : rawArgs;
  if (argv.length === 1 && argv[0] === "--version") return writeStdout(`${program.version}\n`);
  const index = findCommandIndex(program, argv);
  const name = argv[index];
  const help = argv.length === 0 || isHelpRequested(argv) ? await import("./help.ts") : undefined;
  if (name === undefined && help) return writeStdout(`${help.formatProgramHelp(program)}\n`);
  if (name === undefined) throw new Error(`no command given; see "${program.name} --help"`);
  const command = await loadCommand(program, name);
  if (!command) {
    const hint = formatSuggestion(name, Object.keys(program.commands)) || `; see "${program.name} --help"`;
    throw new Error(`unknown command "${name}"${hint}`);
  }
  if (help) return writeStdout(`${help.formatCommandHelp(program, name, command)}\n`);
  return command.run({ args: parseFlags(command.args ?? {}, argv.toSpliced(index, 1)) });
}

/** Returns the exit code. A thrown error is printed as one line on stderr. */
export async function runProgram(program: Program, argv: string[] = process.argv.slice(2)): Promise<number> {
  try {
    const result = await dispatchCommand(program, argv);
    return typeof result === "number" ? result : Number(process.exitCode ?? 0);
  } catch (error) {
    writeStderr(`error: ${escapeControlCharacters(error instanceof Error ? error.message : String(error))}\n`);
    return EXIT_CODE_ERROR;
  }
}
