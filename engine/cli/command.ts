import type { ArgDef, ParsedArgs } from "citty";

/** A `multiple` flag or last positional gives an array. Any other flag may repeat too, and its last value wins. */
export type Flag = ArgDef & { multiple?: boolean };
export type Flags = Record<string, Flag>;

export type FlagValues<T extends Flags> = {
  [K in keyof T]: T[K] extends { multiple: true } ? string[] : ParsedArgs<T>[K];
};

export interface Command<T extends Flags = Flags> {
  meta?: { name?: string; description?: string };
  args?: T;
  /** Command lines, each after an optional `# comment` line. */
  examples?: string[];
  /** A number is the exit code. To fail with one line and exit code 2, throw. */
  run(context: { args: FlagValues<T> }): unknown;
}

export function defineCommand<const T extends Flags>(command: Command<T>): Command<T> {
  return command;
}

export interface Program {
  /** As the user types it: "kubectl keda". */
  name: string;
  description: string;
  version: string;
  /** `summary` is declared here so that the program's help loads no command. */
  commands: Record<string, { summary: string; load(): Promise<{ default: unknown }> }>;
  examples?: string[];
}

export async function loadCommand(program: Program, name: string): Promise<Command | undefined> {
  if (!Object.hasOwn(program.commands, name)) return undefined;
  return (await program.commands[name]?.load())?.default as Command;
}
