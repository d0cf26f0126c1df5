import type { Flags } from "../../engine/cli/command.ts";

export const FILE_FLAGS = {
  // The shell turns `-f *.yaml` into one flag and several arguments.
  file: { type: "positional", multiple: true, required: false, description: "More files, as with -f" },
  filename: {
    type: "string",
    alias: "f",
    multiple: true,
    valueHint: "FILE",
    description: "A file, a directory, or - for standard input; may repeat",
  },
  recursive: { type: "boolean", alias: "R", description: "No effect: directories are always read recursively" },
} as const satisfies Flags;
