// Collects the workers' own records of their deliveries, so that no count depends on the autoscaler.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { createInterface } from "node:readline";
import type { DeliveryRecord } from "../worker/tasks.ts";

export interface Delivery {
  pod: string;
  taskId: string;
  startedAt: number;
  /** `interrupted`: the worker's connection closed before it reported the delivery as finished. */
  state: "running" | "finished" | "interrupted";
}

export interface DeliveryLog {
  /** The value of DELIVERY_LOG. */
  address: string;
  list(state?: Delivery["state"]): Delivery[];
  /** The number of distinct tasks with a finished delivery. */
  countCompleted(): number;
}

export async function startDeliveryLog(host: string): Promise<DeliveryLog> {
  const deliveries: Delivery[] = [];
  const server = createServer((socket) => {
    const running = new Map<string, Delivery>();
    createInterface({ input: socket })
      .on("line", (line) => {
        const { event, pod, taskId }: DeliveryRecord = JSON.parse(line);
        const delivery = running.get(taskId) ?? { pod, taskId, startedAt: Date.now(), state: "running" };
        if (event === "started") {
          deliveries.push(delivery);
          running.set(taskId, delivery);
        } else {
          delivery.state = "finished";
          running.delete(taskId);
        }
      })
      // A killed worker may reset its connection, and "close" follows.
      .on("error", () => {});
    socket.on("close", () => {
      for (const delivery of running.values()) delivery.state = "interrupted";
    });
  });
  await once(server.listen(0, host), "listening");
  const listDeliveries: DeliveryLog["list"] = (state) =>
    deliveries.filter((delivery) => !state || delivery.state === state);
  return {
    address: `${host}:${(server.address() as AddressInfo).port}`,
    list: listDeliveries,
    countCompleted: () => new Set(listDeliveries("finished").map(({ taskId }) => taskId)).size,
  };
}
