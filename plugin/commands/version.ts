import { defineCommand } from "../../engine/cli/command.ts";
import { escapeControlCharacters } from "../../engine/cli/text.ts";
import { hasStatus } from "../../engine/kube/client.ts";
import { VERSION } from "../../engine/util/version.ts";
import { connectToCluster } from "../cli/connect.ts";
import { CLUSTER_FLAGS, type ClusterFlags } from "../cli/flags.ts";
import { serializeValue } from "../cli/output.ts";
import { printLines } from "../cli/terminal.ts";
import { findLeaders, type Leaders } from "../cluster/installation.ts";

function formatControllers({ kedaTs, keda }: Leaders): string {
  const running = [
    ...kedaTs.filter(({ isLive }) => isLive).map(({ version }) => `keda-ts ${version ?? ""}`.trim()),
    ...keda.filter(({ isLive }) => isLive).map(() => "KEDA"),
  ];
  return [...new Set(running)].join(", ") || "none holds a Lease";
}

async function getClusterVersions(flags: ClusterFlags): Promise<Record<string, string>> {
  const { kube } = connectToCluster(flags);
  const [{ gitVersion }, controller] = await Promise.all([
    kube.get<{ gitVersion: string }>("/version"),
    findLeaders(kube).then(formatControllers, (error) => {
      if (hasStatus(error, 403)) return "unknown: you may not list Leases";
      throw error;
    }),
  ]);
  return { controller, kubernetes: gitVersion };
}

export default defineCommand({
  args: {
    client: { type: "boolean", description: "The plugin's version alone, with no cluster" },
    output: { type: "enum", alias: "o", options: ["json", "yaml"], description: "The format" },
    ...CLUSTER_FLAGS,
  },
  async run({ args }): Promise<void> {
    const versions: Record<string, string> = { plugin: VERSION };
    try {
      if (!args.client) Object.assign(versions, await getClusterVersions(args));
    } finally {
      const lines = Object.entries(versions).map(([name, version]) => `${name}:`.padEnd(12) + version);
      printLines(args.output ? serializeValue(versions, args.output) : lines.map(escapeControlCharacters));
    }
  },
});
