import { afterAll, expect, test } from "bun:test";
import { fileURLToPath } from "node:url";
import { status } from "@grpc/grpc-js";
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { openSession } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { startTemporal } from "../../servers/temporal.ts";
import { startGateway } from "../../servers/temporal-gateway.ts";

const logger = new DefaultLogger("ERROR");
Runtime.install({ logger, workerHeartbeatInterval: "1s", shutdownSignals: [] });
const workflowsPath = fileURLToPath(new URL("workflows.ts", import.meta.url));
const [server, workflowBundle] = await Promise.all([startTemporal(), bundleWorkflowCode({ workflowsPath, logger })]);
const stopCallbacks = [];
afterAll(() => Promise.all(stopCallbacks.map((stopWorker) => stopWorker())));

/** Returns a function that finishes the worker's activities. */
async function startWorker(taskQueue, identity, options = {}) {
  const finished = Promise.withResolvers();
  const activities = { block: () => finished.promise };
  // Workers that share a connection send heartbeats with the identity of the first.
  const connection = await NativeConnection.connect({ address: server.address });
  const worker = await Worker.create({ connection, taskQueue, identity, activities, ...options });
  const running = worker.run();
  stopCallbacks.push(() => {
    finished.resolve();
    worker.shutdown();
    return running;
  });
  return () => finished.resolve();
}

const startWorkflows = (count, taskQueue, activityQueue = taskQueue) =>
  Promise.all(
    Array.from({ length: count }, () =>
      server.client.workflow.start("runActivity", {
        taskQueue,
        workflowId: crypto.randomUUID(),
        args: [activityQueue],
      }),
    ),
  );
const openQueue = (taskQueue, metadata = {}) =>
  openSession({ type: "temporal", metadata: { endpoint: server.address, taskQueue, ...metadata } });
const waitForWork = (session, expected) =>
  waitUntil(async () => {
    const result = await session.readInFlight({});
    expect(result).toMatchObject(expected);
    return result;
  });
const startRejectingGateway = (rejectedMethod, code) =>
  startGateway(server.address, { intercept: ({ method }) => (method === rejectedMethod ? code : undefined) });

await startWorker("flows", "1@flows", { workflowBundle });

test("activities are reported by worker, on their own task queue, until they finish", async () => {
  const finishActivities = await startWorker("ten", "1@busy", { maxConcurrentActivityTaskExecutions: 10 });
  const workflows = await startWorkflows(12, "flows", "ten");
  const session = openQueue("ten");
  await waitForWork(session, { count: 10, consumers: [{ name: "1@busy", count: 10, progress: expect.any(String) }] });
  expect(await openQueue("flows").readInFlight({})).toEqual({
    count: 0,
    consumers: [{ id: "1@flows", name: "1@flows", count: 0 }],
  });
  finishActivities();
  await Promise.all(workflows.map((workflow) => workflow.result()));
  expect(await session.readInFlight({})).toMatchObject({ count: 0 });
});

test("a Worker Deployment Version reports only its own workers", async () => {
  const version = { deploymentName: "shop", buildId: "v1" };
  const workerDeploymentOptions = { version, useWorkerVersioning: true, defaultVersioningBehavior: "PINNED" };
  await startWorker("versioned", "1@v1", { workflowBundle, workerDeploymentOptions });
  await waitUntil(() =>
    server.client.workflowService.setWorkerDeploymentCurrentVersion({ namespace: "default", ...version }),
  );
  await startWorkflows(2, "versioned");
  const openVersion = (workerDeploymentBuildId) =>
    openQueue("versioned", { workerDeploymentName: "shop", workerDeploymentBuildId });
  await waitForWork(openVersion("v1"), { count: 2, consumers: [{ name: "1@v1" }] });
  expect(await openVersion("v2").readInFlight({})).toEqual({ count: 0, consumers: [] });
});

test("the triggers of a namespace share one scan", async () => {
  const gateway = await startGateway(server.address);
  const sessions = Array.from({ length: 50 }, (_, index) => openQueue(`queue-${index}`, { endpoint: gateway.address }));
  await Promise.all(sessions.map((session) => session.read()));
  const results = await Promise.all(sessions.map((session) => session.readInFlight({})));
  expect(results).toEqual(sessions.map(() => ({ count: 0, consumers: [] })));
  expect(gateway.calls.filter(({ method }) => method === "ListWorkflowExecutions")).toHaveLength(1);
});

test("a denied call is unavailable, and a failed call is an error", async () => {
  const readWithStatus = async (code) => {
    const { address } = await startRejectingGateway("DescribeWorkflowExecution", code);
    return openQueue("versioned", { endpoint: address }).readInFlight({});
  };
  expect(await readWithStatus(status.PERMISSION_DENIED)).toEqual({ unavailable: expect.stringContaining("read role") });
  expect(await readWithStatus(status.RESOURCE_EXHAUSTED)).toEqual({ error: expect.stringContaining("limiting") });
});

test("with more than 100 running workflows, heartbeats are used, or else one task queue's workflows", async () => {
  await startWorkflows(101, "unpolled");
  const finishActivities = await startWorker("large", "1@large");
  await startWorkflows(3, "flows", "large");
  // The visibility store, which a scan lists, is updated asynchronously.
  for (const [taskQueue, expectedCount] of [
    ["unpolled", 101],
    ["flows", 3],
  ]) {
    const query = `ExecutionStatus = 'Running' AND TaskQueue = '${taskQueue}'`;
    await waitUntil(async () => (await server.client.workflow.count(query)).count === expectedCount);
  }
  const session = openQueue("large");
  await waitForWork(session, { count: 3, consumers: [{ name: "1@large", progress: 0 }] });
  await waitForWork(openQueue("versioned", { workerDeploymentName: "shop", workerDeploymentBuildId: "v1" }), {
    consumers: [{ name: "1@v1", count: 2, progress: 0 }],
  });

  const { address: endpoint } = await startRejectingGateway("ListWorkers", status.UNIMPLEMENTED);
  expect(await openQueue("large", { endpoint, workflowTaskQueueForCount: "flows" }).readInFlight({})).toMatchObject({
    count: 3,
    incomplete: expect.stringContaining("only the workflows on task queue flows"),
  });
  expect(await openQueue("unpolled", { endpoint }).readInFlight({})).toEqual({
    count: 0,
    consumers: [],
    incomplete: expect.stringContaining("only 100 of the running workflows"),
  });

  finishActivities();
  await waitForWork(session, { count: 0, consumers: [{ progress: 3 }] });
});
