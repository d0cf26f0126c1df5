import { defineCommand } from "../../engine/cli/command.ts";
import { connectToCluster } from "../cli/connect.ts";
import { CLUSTER_FLAGS } from "../cli/flags.ts";
import { getTerminal, printLines } from "../cli/terminal.ts";
import { listObjects } from "../cluster/objects.ts";
import { summarizeObjects } from "../cluster/summaries.ts";
import { rankObjects } from "../top/ranking.ts";
import { renderRanking } from "../top/render.ts";

export default defineCommand({
  meta: {
    description:
      "Rank objects by their replica-hours above demand in the last 24 hours, by cause: minimum, window, cooldown " +
      "or busy pods. NOW is the present number of such replicas.",
  },
  args: {
    "all-namespaces": { type: "boolean", alias: "A", description: "In every namespace" },
    selector: { type: "string", alias: "l", valueHint: "LABELS", description: "Only those with these labels" },
    output: { type: "enum", alias: "o", options: ["json", "yaml"], description: "The format" },
    ...CLUSTER_FLAGS,
  },
  examples: ["kubectl keda top", "kubectl keda top -A -o json"],
  async run({ args }): Promise<void> {
    const { kube, ...connection } = connectToCluster(args);
    const namespace = args["all-namespaces"] ? undefined : connection.namespace;
    const objectsRead = listObjects(kube, { namespace, labelSelector: args.selector });
    const ranking = await rankObjects(kube, await summarizeObjects(kube, namespace, objectsRead), namespace);
    if (args.output) printLines((await import("../cli/output.ts")).serializeValue(ranking, args.output));
    else printLines(renderRanking(ranking, !namespace, getTerminal()));
  },
});
