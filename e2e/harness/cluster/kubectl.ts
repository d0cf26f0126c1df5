import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { stringify } from "yaml";
import { createScratchDir } from "../process/cleanup.ts";
import { type Env, type RunOptions, type RunResult, runQueuedCommand } from "../process/process.ts";
import { getProgramCommand, type Runtime, runtimeEnv } from "../process/programs.ts";
import { ensureTool } from "../process/tools.ts";
import type { KubeObject } from "./kube-api.ts";

export interface KubectlOptions extends Omit<RunOptions, "input"> {
  /** Standard input: text, or objects to send as YAML. */
  input?: string | KubeObject | KubeObject[];
  /** How `kubectl keda` runs. */
  runtime?: Runtime;
  kubeconfig?: string;
}

/** Runs the real kubectl. A non-zero exit is a result, not an error. */
export type Kubectl = (args: string[], options?: KubectlOptions) => Promise<RunResult>;

const shellEnvs = new Map<Runtime, Promise<Env>>();

export function quoteForShell(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}

async function createShellEnv(runtime: Runtime): Promise<Env> {
  const dir = createScratchDir("path");
  const plugin = await getProgramCommand("kubectl-keda", runtime);
  writeFileSync(join(dir, "kubectl-keda"), `#!/bin/sh\nexec ${plugin.map(quoteForShell).join(" ")} "$@"\n`, {
    mode: 0o755,
  });
  const PATH = [dir, (await ensureTool("kubernetes")).path].join(delimiter);
  return { ...runtimeEnv, PATH, KUBECACHEDIR: createScratchDir("kubectl-cache"), KUBERC: "off" };
}

/** Variables that put kubectl and the plugin on PATH, and keep kubectl out of the user's home. */
export function getKubectlEnv(runtime: Runtime = "bun"): Promise<Env> {
  const env = shellEnvs.get(runtime) ?? createShellEnv(runtime);
  shellEnvs.set(runtime, env);
  return env;
}

/** With no `kubeconfig` option it has an empty one. */
export const runKubectl: Kubectl = async (args, { input, runtime, kubeconfig, env, ...options } = {}) => {
  const toYamlDocuments = (objects: KubeObject[]): string => objects.map((object) => stringify(object)).join("---\n");
  return runQueuedCommand([(await ensureTool("kubernetes")).bin("kubectl"), ...args], {
    ...options,
    input: typeof input === "object" ? toYamlDocuments([input].flat()) : input,
    env: { ...(await getKubectlEnv(runtime)), ...(kubeconfig && { KUBECONFIG: kubeconfig }), ...env },
  });
};
