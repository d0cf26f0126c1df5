import type { ScalableObject } from "../../engine/api/scalable.ts";
import { defineCommand } from "../../engine/cli/command.ts";
import { connectToCluster } from "../cli/connect.ts";
import { CLUSTER_FLAGS } from "../cli/flags.ts";
import { getTerminal, printLines } from "../cli/terminal.ts";
import { compareObject, type DiffItem } from "../diff/compare.ts";
import { readLiveStates } from "../diff/live-state.ts";
import { renderDiff } from "../diff/render.ts";
import { admitManifest, getAccess, isScalableManifest, readValidManifests } from "../explain/from-file.ts";
import { FILE_FLAGS } from "../manifests/flags.ts";

export default defineCommand({
  meta: {
    description:
      "Show the replica count that each live workload would reach under new manifests, from live metric values. " +
      "Exits 0 if no count would change, 1 if one would or may, and 2 on an error.",
  },
  args: {
    ...FILE_FLAGS,
    probe: { type: "boolean", description: "Read new or changed sources from this machine" },
    output: { type: "enum", alias: "o", options: ["json", "yaml"], description: "The format" },
    ...CLUSTER_FLAGS,
  },
  examples: ["kubectl keda diff -f checkout.yaml", "helm template shop ./chart | kubectl keda diff -f -"],
  async run({ args }): Promise<number> {
    const paths = [...args.filename, ...args.file];
    if (paths.length === 0) throw new Error("give the new manifests with -f FILE");
    const manifests = await readValidManifests(paths);
    const connection = connectToCluster(args);
    const objects = manifests.filter(isScalableManifest).map((manifest): ScalableObject => {
      const object = admitManifest(manifest);
      const { name, namespace = connection.namespace } = object.metadata;
      if (args.namespace && namespace !== args.namespace)
        throw new Error(`${name} is in namespace ${namespace}, but --namespace is ${args.namespace}`);
      return { ...object, metadata: { ...object.metadata, namespace } };
    });
    if (objects.length === 0) throw new Error(`no ScaledObject or ScaledJob in ${paths.join(", ")}`);

    const files = manifests.map(({ object }) => object);
    const byNamespace = Map.groupBy(objects, ({ metadata }) => metadata.namespace ?? "");
    const results = await Promise.all([...byNamespace].map((group) => readLiveStates(connection.kube, ...group)));
    const items: DiffItem[] = [];
    for (const state of results.flatMap(({ states }) => states))
      items.push(await compareObject(state, args.probe ? await getAccess(state.object, files, args) : undefined));
    const notes = [...new Set(results.flatMap(({ note }) => note ?? []))];
    if (args.output) printLines((await import("../cli/output.ts")).serializeValue({ items, notes }, args.output));
    else printLines(renderDiff(items, notes, getTerminal()));
    return Number(items.some(({ isChanged }) => isChanged));
  },
});
