import { type CondaEnv, ensureCondaEnv } from "./conda.ts";

const pinned = {
  kubernetes: ["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16"],
  rabbitmq: ["rabbitmq-server=4.2.5", "erlang=27.3.4"],
  temporal: ["temporalio-cli=1.7.0"],
  helm: ["kubernetes-helm=4.2.0"],
  actionlint: ["actionlint=1.7.12"],
} satisfies Record<string, string[]>;

export type ToolName = keyof typeof pinned;

export function ensureTool(name: ToolName): Promise<CondaEnv> {
  return ensureCondaEnv(name, pinned[name]);
}
