import { defineCommand } from "../../engine/cli/command.ts";
import { getIdentity } from "../../engine/explain/identity.ts";
import { connectToCluster } from "../cli/connect.ts";
import { CLUSTER_FLAGS, parseDurationFlag } from "../cli/flags.ts";
import { getTerminal, printLines } from "../cli/terminal.ts";
import { findObject } from "../cluster/objects.ts";
import { parseReferences } from "../cluster/reference.ts";
import { readObjectHistory } from "../history/read.ts";
import { renderHistory } from "../history/render.ts";

export default defineCommand({
  meta: {
    description:
      "List an object's changes of count with their readings and reasons, its failures, recoveries and pauses, and " +
      "other clients' writes, oldest first.",
  },
  args: {
    name: { type: "positional", multiple: true, required: false, description: "NAME, scaledjob/NAME or deploy/NAME" },
    since: { type: "string", valueHint: "DURATION", description: "Only entries newer than this, such as 12h" },
    output: { type: "enum", alias: "o", options: ["json", "yaml"], description: "The format" },
    ...CLUSTER_FLAGS,
  },
  examples: ["kubectl keda history orders --since 12h", "kubectl keda history deploy/checkout -o json"],
  async run({ args }): Promise<void> {
    const [reference, ...extraReferences] = parseReferences(args.name);
    if (!reference || extraReferences.length > 0)
      throw new Error('history takes one name; "kubectl keda get" lists them');
    const sinceMs = args.since === undefined ? Number.POSITIVE_INFINITY : parseDurationFlag(args.since);
    if (sinceMs === undefined) throw new Error(`--since takes a duration such as 30m or 12h, not "${args.since}"`);

    const connection = connectToCluster(args);
    const object = await findObject(connection, reference);
    const all = await readObjectHistory(connection.kube, object);
    const history = { ...all, items: all.items.filter(({ at }) => Date.now() - Date.parse(at) <= sinceMs) };
    if (!args.output) return printLines(renderHistory(history, getTerminal()));
    const { kind, namespace, name } = getIdentity(object);
    printLines((await import("../cli/output.ts")).serializeValue({ kind, namespace, name, ...history }, args.output));
  },
});
