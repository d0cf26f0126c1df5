#!/usr/bin/env bun
import type { Program } from "../engine/cli/command.ts";
import { runProgram } from "../engine/cli/run.ts";
import { VERSION } from "../engine/util/version.ts";

const PROGRAM: Program = {
  name: "keda-ts",
  description: "Event-driven autoscaling for Kubernetes that serves KEDA's resources.",
  version: VERSION,
  commands: {
    serve: { summary: "Run the admission webhook and the controller", load: () => import("./commands/serve.ts") },
    cleanup: { summary: "Release finalizers after uninstalling", load: () => import("./commands/cleanup.ts") },
  },
  examples: ["keda-ts serve", "keda-ts serve --local"],
};

const code = await runProgram(PROGRAM);
// Exits after flushing output, without waiting for idle connections.
process.stderr.write("", () => process.stdout.write("", () => process.exit(code)));
