import { defineCommand } from "../../engine/cli/command.ts";
import { CLUSTER_FLAGS } from "../cli/flags.ts";
import { serializeValue } from "../cli/output.ts";
import { getTerminal, printLines } from "../cli/terminal.ts";
import { lintFiles } from "../lint/files.ts";
import { parseIgnoreFlags } from "../lint/ignore.ts";
import { formatText, getSummary, toSarif } from "../lint/render.ts";
import type { LintResult } from "../lint/result.ts";
import { FILE_FLAGS } from "../manifests/flags.ts";
import { readManifests } from "../manifests/read.ts";

export default defineCommand({
  meta: { description: "Check manifests as the webhook would, with no cluster. With no file, check the cluster." },
  args: {
    ...FILE_FLAGS,
    output: { type: "enum", alias: "o", options: ["text", "json", "yaml", "sarif"], description: "The output format" },
    kustomize: { type: "string", alias: "k", valueHint: "DIR", description: "Check what kubectl kustomize renders" },
    ignore: { type: "string", multiple: true, valueHint: "RULE", description: "Omit this rule's findings; may repeat" },
    strict: { type: "boolean", description: "Fail on warnings too" },
    mode: {
      type: "enum",
      options: ["direct", "hpa"],
      default: "direct",
      description: "The scaling mode; hpa for KEDA",
    },
    "all-namespaces": { type: "boolean", alias: "A", description: "Check the whole cluster" },
    selector: { type: "string", alias: "l", valueHint: "LABELS", description: "Filter cluster objects by label" },
    ...CLUSTER_FLAGS,
  },
  examples: [
    "kubectl keda lint -f manifests/",
    "helm template shop ./chart | kubectl keda lint -f - --strict",
    "kubectl keda lint -k overlays/prod --strict --ignore cooldown-bypass",
    "kubectl keda lint -A",
  ],
  async run({ args }): Promise<number> {
    const paths = [...args.filename, ...args.file];
    const { mode, output, selector: labelSelector } = args;
    let result: LintResult;
    const ignoredRules = parseIgnoreFlags(args.ignore);
    if (paths.length > 0 || args.kustomize !== undefined) {
      if (labelSelector) throw new Error("--selector picks objects of a cluster, and cannot be used with files");
      const rendered =
        args.kustomize === undefined
          ? []
          : [await (await import("../manifests/kustomize.ts")).renderKustomization(args.kustomize)];
      result = lintFiles(await readManifests(paths, rendered), { namespace: args.namespace || "default", mode });
    } else {
      // Imported on demand: loading the Kubernetes client takes longer than linting files.
      const { lintCluster } = await import("../lint/cluster.ts");
      const { kube, namespace } = (await import("../cli/connect.ts")).connectToCluster(args);
      const scope = args["all-namespaces"] ? undefined : namespace;
      result = await lintCluster(kube, { namespace: scope, labelSelector, mode });
    }
    result.findings = result.findings.filter(({ rule }) => !ignoredRules.includes(rule));
    const summary = getSummary(result);
    if (output === "sarif") printLines(serializeValue(toSarif(result), "json"));
    else if (output === "json" || output === "yaml")
      printLines(serializeValue({ findings: result.findings, summary }, output));
    else printLines(formatText(result, getTerminal().colors));
    return summary.errors > 0 || (args.strict && summary.warnings > 0) ? 1 : 0;
  },
});
