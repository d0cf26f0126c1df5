// Runs the shell blocks of docs/moving-from-keda.md.
import { readFileSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { getKubectlEnv, quoteForShell } from "../harness/cluster/kubectl.ts";
import { getRepoPath } from "../harness/paths.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { runOk } from "../harness/process/process.ts";
import { ensureTool } from "../harness/process/tools.ts";
import { CHART } from "./helm.ts";

export interface GuideOptions {
  kubeconfig: string;
  /** The directory that replaces `kedacore/keda`. */
  kedaChart: string;
  /** More arguments wherever KEDA's chart is named. */
  kedaArgs?: string[];
  workingDirectory?: string;
}

/** Returns the first shell block that contains `marker`. */
export function readGuideBlock(marker: string): string {
  const blocks = readFileSync(getRepoPath("docs/moving-from-keda.md"), "utf8").matchAll(/```sh\n(.*?)```/gs);
  const script = [...blocks].find(([block]) => block.includes(marker))?.[1];
  if (!script) throw new Error(`docs/moving-from-keda.md has no shell block that contains "${marker}"`);
  return script;
}

/** Runs `blocks` in one shell and returns its output. Rejects if the last command fails. */
export async function runGuideBlocks(options: GuideOptions, ...blocks: string[]): Promise<string> {
  const { kubeconfig, kedaChart, kedaArgs = [], workingDirectory } = options;
  const script = blocks
    .join("\n")
    .replaceAll("kedacore/keda", [kedaChart, ...kedaArgs].map(quoteForShell).join(" "))
    .replaceAll("manifests/chart", quoteForShell(CHART));
  const kubectlEnv = await getKubectlEnv();
  const PATH = [kubectlEnv.PATH, dirname((await ensureTool("helm")).bin("helm")), process.env.PATH].join(delimiter);
  const env = { ...kubectlEnv, PATH, HOME: createScratchDir("home"), KUBECONFIG: kubeconfig };
  return runOk(["sh", "-c", script], { env, cwd: workingDirectory, timeout: 170_000 });
}
