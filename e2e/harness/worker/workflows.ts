import { condition, proxyActivities } from "@temporalio/workflow";
import type { Task } from "./tasks.ts";

// The time limit also bounds how long a task that went to a stopped worker waits for its retry.
const { pause } = proxyActivities<{ pause(ms: number): Promise<void> }>({ startToCloseTimeout: "15s" });

export async function work(ms: number): Promise<void> {
  await pause(ms);
}

/** Runs `task` as an activity on `taskQueue`. An interrupted attempt is retried 30 s after it should have finished. */
export async function dispatchTask(taskQueue: string, task: Task): Promise<void> {
  const options = { taskQueue, startToCloseTimeout: task.durationMs + 30_000 };
  await proxyActivities<{ runTask(task: Task): Promise<void> }>(options).runTask(task);
}

/** Runs, with no task waiting, until it is terminated. */
export async function linger(): Promise<void> {
  await condition(() => false);
}
