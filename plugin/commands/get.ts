import { MAX_SUMMARY_NAMES } from "../../engine/api/explanation.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { defineCommand } from "../../engine/cli/command.ts";
import { writeStderr } from "../../engine/cli/output.ts";
import { escapeControlCharacters, wrapText } from "../../engine/cli/text.ts";
import { connectToCluster } from "../cli/connect.ts";
import { CLUSTER_FLAGS } from "../cli/flags.ts";
import { getTerminal, printLines } from "../cli/terminal.ts";
import { findObject, formatObjectName, listObjects } from "../cluster/objects.ts";
import { parseKind, parseReferences } from "../cluster/reference.ts";
import { summarizeObjects } from "../cluster/summaries.ts";
import { buildListing, type Listing } from "../get/listing.ts";
import { groupProblems } from "../get/problems.ts";
import { formatListTable, formatProblems } from "../get/render.ts";
import { parseSortBy } from "../get/sort.ts";

function printNames(objects: Pick<ScalableObject, "kind" | "metadata">[]): void {
  if (objects.length > 0) printLines(objects.map((object) => escapeControlCharacters(formatObjectName(object))));
}

export default defineCommand({
  meta: { description: "List ScaledObjects and ScaledJobs with their counts, their metric and the reason for each." },
  args: {
    name: { type: "positional", multiple: true, required: false, description: "NAME, scaledjob/NAME, or a kind alone" },
    "all-namespaces": { type: "boolean", alias: "A", description: "In every namespace" },
    selector: { type: "string", alias: "l", valueHint: "LABELS", description: "Only those with these labels" },
    problems: { type: "boolean", description: "Only those with a problem, grouped by cause" },
    watch: { type: "boolean", alias: "w", description: "Refresh until interrupted" },
    "sort-by": { type: "string", valueHint: "COLUMN", description: "Sort ascending by this column, such as replicas" },
    output: { type: "enum", alias: "o", options: ["json", "yaml", "wide", "name"], description: "The format" },
    ...CLUSTER_FLAGS,
  },
  examples: [
    "kubectl keda get",
    "kubectl keda get -A --problems",
    "kubectl keda get -A -l team=shop --sort-by metric -w",
    "kubectl keda get scaledjobs -o wide",
  ],
  async run({ args }): Promise<void> {
    const kind = args.name.length === 1 ? parseKind(args.name[0] as string) : undefined;
    const references = kind ? [] : parseReferences(args.name);
    const isAllNamespaces = Boolean(args["all-namespaces"]);
    if (references.length > 0 && (isAllNamespaces || args.selector)) throw new Error("a name cannot go with -A or -l");
    if (args.watch && args.output === "name") throw new Error("-w cannot go with -o name");
    const compareItems = args["sort-by"] === undefined ? undefined : parseSortBy(args["sort-by"]);
    const format = args.output === "json" || args.output === "yaml" ? args.output : undefined;
    const options = { isWide: args.output === "wide", isAllNamespaces, isProblems: Boolean(args.problems), format };

    const connection = connectToCluster(args);
    const { kube } = connection;
    const namespace = isAllNamespaces ? undefined : connection.namespace;
    const readObjects = (): Promise<ScalableObject[]> =>
      references.length > 0
        ? Promise.all(references.map((reference) => findObject(connection, reference)))
        : listObjects(kube, { namespace, kind, labelSelector: args.selector });
    const reportEmpty = (): void => {
      const scope = namespace ? ` in namespace ${escapeControlCharacters(namespace)}` : "";
      writeStderr(`No ${kind ? `${kind}s` : "ScaledObjects or ScaledJobs"} found${scope}.\n`);
    };
    async function loadListing(): Promise<Listing> {
      const named = references.length > 0 && references.length <= MAX_SUMMARY_NAMES ? await readObjects() : undefined;
      const request = { names: named?.map(({ metadata }) => metadata.name) };
      const summarized = await summarizeObjects(kube, namespace, named ?? readObjects(), request);
      const listing = await buildListing(kube, summarized, namespace);
      if (compareItems) listing.items.sort(compareItems);
      return listing;
    }

    if (args.watch) return (await import("../get/watch.ts")).watchListing(loadListing, options);
    if (args.output === "name" && !args.problems && !compareItems) {
      const objects = await readObjects();
      return objects.length > 0 ? printNames(objects) : reportEmpty();
    }
    const listing = await loadListing();
    const items = listing.items.filter(({ problems }) => !args.problems || problems.length > 0);
    if (format) {
      const groups = groupProblems(items, ({ problems }) => problems).map(({ members, ...group }) => ({
        ...group,
        count: members.length,
        objects: members.map(({ item: { kind, namespace, name } }) => ({ kind, namespace, name })),
      }));
      const { serializeValue } = await import("../cli/output.ts");
      return printLines(serializeValue({ items, ...(args.problems && { groups }), notes: listing.notes }, format));
    }
    if (listing.items.length === 0) return reportEmpty();
    if (args.output === "name") printNames(items.map(({ kind, name }) => ({ kind, metadata: { name } })));
    else if (args.problems) return printLines(formatProblems(listing, options, getTerminal()));
    else printLines(formatListTable(items, options, getTerminal()));
    for (const line of listing.notes.flatMap((note) => wrapText(note, getTerminal().width))) writeStderr(`${line}\n`);
  },
});
