#!/usr/bin/env bun
import { exitAfterFlush, writeStdout } from "../engine/cli/output.ts";
import { runProgram } from "../engine/cli/run.ts";
import { PROGRAM } from "./program.ts";

async function main(args: string[]): Promise<number> {
  if (args[0] !== "__complete") return runProgram(PROGRAM, args);
  const { completeArguments } = await import("./cli/complete.ts");
  writeStdout(`${(await completeArguments(PROGRAM, args.slice(1))).join("\n")}\n`);
  return 0;
}

await exitAfterFlush(await main(process.argv.slice(2)));
