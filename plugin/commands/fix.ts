import { accessSync, constants } from "node:fs";
import writeFileAtomic from "write-file-atomic";
import { defineCommand } from "../../engine/cli/command.ts";
import { writeStderr, writeStdout } from "../../engine/cli/output.ts";
import { escapeControlCharacters } from "../../engine/cli/text.ts";
import { formatCount } from "../../engine/util/messages.ts";
import { getTerminal } from "../cli/terminal.ts";
import { fixFiles } from "../fix/fix.ts";
import { formatFinding } from "../lint/render.ts";
import { decodeBytes, type SourceFile, STDIN, withFileErrorContext } from "../manifests/files.ts";
import { FILE_FLAGS } from "../manifests/flags.ts";
import { readManifests } from "../manifests/read.ts";

/** One file keeps its bytes. Several become one stream of documents. */
function concatenateFiles(sources: SourceFile[], changed: Map<SourceFile, Buffer>): Buffer | string {
  const files = sources.map((source) => changed.get(source) ?? source.bytes);
  if (files.length === 1) return files[0] as Buffer;
  const texts = files.map((bytes) => decodeBytes(bytes).replace(/^---\r?\n/, ""));
  return texts.map((text) => `---\n${text.replace(/[^\n]$/, "$&\n")}`).join("");
}

async function writeAll(changed: Map<SourceFile, Buffer>): Promise<void> {
  // Replacing a file needs only the directory's permission, and would get past a file that is read-only.
  for (const [{ path }] of changed) await withFileErrorContext("write", path, () => accessSync(path, constants.W_OK));
  for (const [{ path }, bytes] of changed)
    await withFileErrorContext("write", path, () => writeFileAtomic(path, bytes));
}

export default defineCommand({
  meta: { description: "Make the webhook's rewrites in your own files, and change no other byte." },
  args: {
    ...FILE_FLAGS,
    write: { type: "boolean", alias: "w", description: "Edit the files in place, instead of printing them" },
  },
  examples: ["kubectl keda fix -f orders.yaml | diff orders.yaml -", "kubectl keda fix -f manifests/ --write"],
  async run({ args }): Promise<number> {
    const paths = [...args.filename, ...args.file];
    if (paths.length === 0) throw new Error("name a file or directory with -f, or standard input with -f -");
    if (args.write && paths.includes(STDIN)) throw new Error("--write needs files, and cannot edit standard input");
    const read = await readManifests(paths);
    const { changed, fixed, failed, remaining } = fixFiles(read);
    if (args.write) await writeAll(changed);
    else writeStdout(concatenateFiles(read.sources, changed));

    const { colors } = getTerminal(process.stderr);
    const files = args.write ? `: ${[...changed.keys()].map(({ path }) => path).join(", ")}` : "";
    const summary = `${formatCount(fixed.length, "rewrite")} in ${formatCount(changed.size, "file")}${files}`;
    const lines = [
      ...fixed.map((item) => formatFinding({ ...item, severity: "note" }, colors, "fixed")),
      ...[...remaining, ...failed].map((item) => formatFinding(item, colors)),
      fixed.length > 0 ? escapeControlCharacters(summary) : "nothing was rewritten",
    ];
    writeStderr(`${lines.join("\n")}\n`);
    return failed.length > 0 ? 1 : 0;
  },
});
