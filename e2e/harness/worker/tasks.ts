import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { CommonWorkerSettings, PodContext } from "./settings.ts";

/** A message that specifies its own duration. */
export interface Task {
  id: string;
  durationMs: number;
}

/** One JSON line on a worker's connection to the DeliveryLog. */
export interface DeliveryRecord {
  event: "started" | "finished";
  pod: string;
  taskId: string;
}

export interface TaskRunner extends Disposable {
  /** Rejects if the pod is killed first. */
  run(task: Task): Promise<void>;
}

export async function createTaskRunner(
  { DELIVERY_LOG }: CommonWorkerSettings,
  pod: Pick<PodContext, "name" | "kill">,
): Promise<TaskRunner> {
  const [host, port] = DELIVERY_LOG?.split(":") ?? [];
  const socket = host ? connect({ host, port: Number(port), noDelay: true }) : undefined;
  if (socket) await once(socket, "connect");
  const writeRecord = (event: DeliveryRecord["event"], { id }: Task): void =>
    void socket?.write(`${JSON.stringify({ event, pod: pod.name, taskId: id } satisfies DeliveryRecord)}\n`);
  return {
    async run(task) {
      writeRecord("started", task);
      await sleep(task.durationMs, undefined, { signal: pod.kill });
      writeRecord("finished", task);
    },
    [Symbol.dispose]: () => void socket?.end(),
  };
}
