import { proxyActivities } from "@temporalio/workflow";

/** Runs one activity on `taskQueue`, which may differ from the workflow's. */
export async function runActivity(taskQueue: string): Promise<void> {
  await proxyActivities<{ block(): Promise<void> }>({ taskQueue, startToCloseTimeout: "1h" }).block();
}
