import { stringify } from "yaml";
import { getRepoPath } from "../harness/paths.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { runOk } from "../harness/process/process.ts";
import { ensureTool } from "../harness/process/tools.ts";

export const CHART: string = getRepoPath("manifests/chart");

/** Runs Helm in the namespace keda, away from the user's own settings. */
export async function runHelm(args: string[], values?: object, kubeconfig?: string): Promise<string> {
  const homeDirectory = createScratchDir("helm");
  const command = [
    (await ensureTool("helm")).bin("helm"),
    ...args,
    "--namespace=keda",
    ...(values ? ["--values=-"] : []),
  ];
  return runOk(command, {
    input: values && stringify(values),
    env: {
      HOME: homeDirectory,
      HELM_CACHE_HOME: homeDirectory,
      HELM_CONFIG_HOME: homeDirectory,
      ...(kubeconfig && { KUBECONFIG: kubeconfig }),
    },
  });
}
