import { defineCommand } from "../../engine/cli/command.ts";
import { printLines } from "../cli/terminal.ts";

export default defineCommand({
  meta: {
    description:
      "Print the script through which kubectl (1.26 or later) completes this plugin's commands, flags and names. " +
      "Save it on your PATH as kubectl_complete-keda. It serves every shell in which kubectl's own completion is on.",
  },
  examples: [
    "kubectl keda completion > ~/.local/bin/kubectl_complete-keda",
    "chmod +x ~/.local/bin/kubectl_complete-keda",
  ],
  run(): void {
    const comment = "# Save on your PATH as kubectl_complete-keda, and make it executable.";
    printLines(["#!/bin/sh", comment, 'exec kubectl-keda __complete "$@"']);
  },
});
