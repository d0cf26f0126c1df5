import { once } from "node:events";
import { bunBinary, getRepoPath } from "../paths.ts";
import { startProcess } from "../process/process.ts";
import { consumeQueue } from "../worker/rabbitmq.ts";
import { WORKER_IMAGE, type WorkerSettings } from "../worker/settings.ts";
import { getApiPath, type KubeApi, type KubeObject } from "./kube-api.ts";

/**
 * A fake of a pod's program. It runs until it completes or `stop` aborts, and fails by rejecting. `kill` aborts at the
 * end of the grace period.
 */
export type Program = (
  env: Record<string, string>,
  stop: AbortSignal,
  pod: KubeObject,
  kill: AbortSignal,
) => Promise<void>;

const runWorker: Program = async (env, stop, pod, kill) => {
  const settings = env as unknown as WorkerSettings;
  const { name } = pod.metadata;
  const context = { name, localAddress: pod.status.podIP, stop, kill };
  // Thirty consumers cost little inside this process, and a gigabyte as processes of their own.
  if ("AMQP_URL" in settings) return consumeQueue(settings, context);
  if ("REDIS_ADDRESS" in settings) return (await import("../worker/redis.ts")).consumeStream(settings, context);
  const worker = startProcess(`pod-${name}`, [bunBinary, getRepoPath("e2e/harness/worker/main.ts")], {
    env: { ...env, POD_NAME: name },
  });
  stop.addEventListener("abort", () => worker.signal("SIGTERM"));
  kill.addEventListener("abort", worker.kill);
  const { code } = await worker.exited;
  if (code !== 0) throw new Error(`The worker failed: see ${worker.logFile}`);
};

export const builtInPrograms: Record<string, Program> = { [WORKER_IMAGE]: runWorker };

async function getEnvironment(api: KubeApi, pod: KubeObject): Promise<Record<string, string>> {
  const env: Record<string, string> = {};
  for (const { name, value = "", valueFrom } of pod.spec.containers[0].env ?? []) {
    const reference = valueFrom?.secretKeyRef;
    const secret = reference && (await api.get(getApiPath("Secret", pod.metadata.namespace, reference.name)));
    env[name] = secret ? atob(secret.data[reference.key]) : value;
  }
  return env;
}

/** Runs `program` with the environment of the pod's first container. With no program, idles until `stop`. */
export async function runContainer(
  api: KubeApi,
  pod: KubeObject,
  stop: AbortSignal,
  kill: AbortSignal,
  program?: Program,
): Promise<void> {
  const env = program && (await getEnvironment(api, pod));
  if (stop.aborted) return;
  await (env ? program(env, stop, pod, kill) : once(stop, "abort"));
}
