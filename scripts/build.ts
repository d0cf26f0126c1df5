// Builds dist/keda-ts and dist/kubectl-keda, or those named as arguments.
import { join } from "node:path";
import { compileProgram, PROGRAMS, type ProgramName, ROOT } from "./compile.ts";

const named = process.argv.slice(2);
for (const program of named.length > 0 ? named : Object.keys(PROGRAMS)) {
  if (!Object.hasOwn(PROGRAMS, program)) throw new Error(`${program} is not ${Object.keys(PROGRAMS).join(" or ")}`);
  await compileProgram(program as ProgramName, join(ROOT, "dist", program));
  console.log(`dist/${program}`);
}
