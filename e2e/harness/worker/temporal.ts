import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { NativeConnection, Worker } from "@temporalio/worker";
import type { PodContext, TemporalWorkerSettings } from "./settings.ts";
import { createTaskRunner } from "./tasks.ts";

/** Runs workflows, and two activities at a time. On SIGTERM the SDK stops polling and waits for running activities. */
export async function runTemporalWorker(settings: TemporalWorkerSettings, pod: PodContext): Promise<void> {
  const { POD_NAME } = settings;
  const [deploymentName, buildId] = settings.DEPLOYMENT_VERSION?.split(":") ?? [];
  const isActivitiesOnly = settings.ACTIVITIES_ONLY === "true";
  using runner = await createTaskRunner(settings, { name: POD_NAME ?? pod.name });
  const worker = await Worker.create({
    connection: await NativeConnection.connect({ address: settings.TEMPORAL_ADDRESS }),
    taskQueue: settings.TASK_QUEUE,
    ...(POD_NAME && { identity: `${process.pid}@${POD_NAME}` }),
    ...(!isActivitiesOnly && { workflowsPath: fileURLToPath(new URL("workflows.ts", import.meta.url)) }),
    activities: { pause: (ms: number) => sleep(ms), runTask: runner.run },
    maxConcurrentActivityTaskExecutions: isActivitiesOnly ? 1 : 2,
    // Without a cache no workflow sticks to a worker that is about to be scaled away.
    maxCachedWorkflows: 0,
    ...(deploymentName &&
      buildId && {
        workerDeploymentOptions: {
          version: { deploymentName, buildId },
          useWorkerVersioning: true,
          defaultVersioningBehavior: "PINNED",
        },
      }),
  });
  if (!pod.stop.aborted) await worker.run();
}
