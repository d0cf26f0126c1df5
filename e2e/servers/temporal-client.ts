import { Client, Connection, type WorkflowHandle } from "@temporalio/client";

/** A Temporal client for scenarios, on every provider. */
export interface Temporal {
  /** `host:port`, for the test. */
  address: string;
  /** The address to write into manifests. */
  inCluster: { address: string };
  /** Connected to the namespace `default`. */
  client: Client;
  /** Queues `count` runs of the test worker's workflow, whose one activity takes `workMs`. */
  startWorkflows(taskQueue: string, count: number, workMs?: number): Promise<WorkflowHandle[]>;
}

export function createTemporalClient(address: string, inCluster: string): Temporal {
  const client = new Client({ connection: Connection.lazy({ address }) });
  return {
    address,
    inCluster: { address: inCluster },
    client,
    startWorkflows: (taskQueue, count, workMs = 0) =>
      Promise.all(
        Array.from({ length: count }, () =>
          client.workflow.start("work", { taskQueue, workflowId: crypto.randomUUID(), args: [workMs] }),
        ),
      ),
  };
}
