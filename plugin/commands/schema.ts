import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { defineCommand } from "../../engine/cli/command.ts";
import { escapeControlCharacters } from "../../engine/cli/text.ts";
import { printLines } from "../cli/terminal.ts";
import { withFileErrorContext } from "../manifests/files.ts";
import { buildJsonSchemas } from "../schema/json-schema.ts";

export default defineCommand({
  meta: {
    description:
      "Write JSON Schemas that complete and check each trigger type's metadata, for editors and kubeconform.",
  },
  args: { directory: { type: "positional", required: true, description: "The output directory" } },
  examples: ["kubectl keda schema schemas/"],
  async run({ args }): Promise<void> {
    for (const [name, schema] of buildJsonSchemas()) {
      const path = join(args.directory, name);
      await withFileErrorContext("write", path, async () => {
        await mkdir(dirname(path), { recursive: true });
        await writeFile(path, `${JSON.stringify(schema, null, 2)}\n`);
      });
      printLines(escapeControlCharacters(path));
    }
  },
});
