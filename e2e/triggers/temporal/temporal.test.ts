import { expect, test } from "bun:test";
import { createPrivateKey } from "node:crypto";
import { status } from "@grpc/grpc-js";
import { temporal } from "../../../engine/triggers/scalers/temporal/trigger.ts";
import { openTrigger } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { createCa } from "../../harness/pki.ts";
import { reservePort } from "../../harness/process/ports.ts";
import { startProxy } from "../../harness/proxy.ts";
import { startGateway } from "../../servers/temporal-gateway.ts";
import { getFastTemporal } from "./servers.ts";

const createReader = ({ type }, metadata, auth, context) =>
  openTrigger({ type, metadata, auth }, { timeoutMs: 10_000, ...context });

const [server, ca] = await Promise.all([getFastTemporal(), createCa()]);
const service = server.client.workflowService;
const namespace = "default";
const counting = { includeRunningWorkflowCount: "true" };

const openBacklogReader = (metadata, auth, context) =>
  createReader(temporal, { endpoint: server.address, ...metadata }, auth, context);
const startIdleWorkflow = (taskQueue) =>
  server.client.workflow.start("linger", { taskQueue, workflowId: crypto.randomUUID() });
const withRunningCount = (count) => ({
  details: expect.arrayContaining([{ label: "running workflows", value: count }]),
});

await server.startWorkflows("three", 3);
const openViaGateway = ({ address }, auth, overrides, context) =>
  openBacklogReader({ endpoint: address, taskQueue: "three", ...overrides }, auth, context);

test.concurrent("flow has the backlog and the rate of added tasks", async () => {
  using reader = openBacklogReader({ taskQueue: "flow" });
  // Each attempt adds a task, because the rate decays to 0 within 30 s.
  const { value, flow } = await waitUntil(async () => {
    await server.startWorkflows("flow", 1);
    const sample = await reader.read();
    return sample.value > 0 && sample.flow.arrivalRate > 0 && sample;
  });
  expect(flow).toMatchObject({ waiting: value, completionRate: 0, refreshIntervalMs: 5000 });
});

test.concurrent("the backlog is counted by type, and a real worker drains it", async () => {
  const taskQueue = "drained";
  await server.startWorkflows(taskQueue, 4);
  const all = openBacklogReader({ taskQueue, ...counting });
  expect((await all.waitForValue({ value: 4 })).details).toEqual([
    { label: "workflow backlog", value: 4 },
    { label: "activity backlog", value: 0 },
    { label: "nexus backlog", value: 0 },
  ]);
  await openBacklogReader({ taskQueue, queueTypes: "activity" }).waitForValue({ value: 0 });
  await openBacklogReader({ taskQueue, queueTypes: "workflow, workflow" }).waitForValue({ value: 4 });

  const workflow = await startIdleWorkflow(taskQueue);
  const worker = await server.startWorker(taskQueue);
  await all.waitForValue({ value: 0, activity: { active: true, reason: "1 workflow is running" } });
  expect((await openBacklogReader({ taskQueue }).waitForValue({ value: 0 })).activity).toBeUndefined();
  const activities = openBacklogReader({
    taskQueue: "only-activities",
    workflowTaskQueueForCount: taskQueue,
    ...counting,
  });
  await activities.waitForValue({ value: 0, ...withRunningCount(1) });
  await workflow.terminate();
  expect((await all.waitForValue({ value: 0, ...withRunningCount(0) })).activity).toBeUndefined();

  // The worker takes two activities at a time, and finishes none.
  for (let index = 0; index < 5; index++) {
    const task = { id: `endless-${index}`, durationMs: 3_600_000 };
    await server.client.workflow.start("dispatchTask", { taskQueue, workflowId: task.id, args: [taskQueue, task] });
  }
  await openBacklogReader({ taskQueue, queueTypes: "activity" }).waitForValue({ value: 3 });
  await worker.kill();
});

test.concurrent("a Worker Deployment Version has its own backlog, and its status decides what runs", async () => {
  const taskQueue = "versioned";
  const metadata = { taskQueue, workerDeploymentName: "shop", workerDeploymentBuildId: "v1", ...counting };
  const version = openBacklogReader(metadata);
  const withVersionStatus = (value) => ({ details: expect.arrayContaining([{ label: "version status", value }]) });
  const deployment = { namespace, deploymentName: "shop", ignoreMissingTaskQueues: true };
  const setCurrent = (buildId) =>
    waitUntil(() => service.setWorkerDeploymentCurrentVersion({ ...deployment, buildId }));
  await version.waitForError(/has no Worker Deployment Version shop:v1/);

  const worker = await server.startWorker(taskQueue, "shop:v1");
  expect((await version.waitForValue({ value: 0, ...withVersionStatus("INACTIVE") })).activity).toBeUndefined();
  const unpolled = openBacklogReader({ ...metadata, taskQueue: "other" });
  expect(await unpolled.read()).toMatchObject({ empty: true, incomplete: expect.stringContaining("other") });
  await waitUntil(() => service.setWorkerDeploymentRampingVersion({ ...deployment, buildId: "v1", percentage: 100 }));
  const workflow = await startIdleWorkflow(taskQueue);
  await version.waitForValue({
    ...withVersionStatus("RAMPING"),
    activity: { active: true, reason: "1 workflow is running" },
  });
  await setCurrent("v1");
  await version.waitForValue({
    ...withVersionStatus("CURRENT"),
    activity: { active: true, reason: "1 workflow is running" },
  });
  await openBacklogReader({ taskQueue, ...counting }).waitForValue(withRunningCount(0));

  await worker.stop();
  const waiting = await server.startWorkflows(taskQueue, 3);
  await version.waitForValue({ value: 3 });
  await openBacklogReader({ ...metadata, queueTypes: "activity" }).waitForValue({ value: 0 });

  await setCurrent("");
  await version.waitForValue({
    value: 0,
    ...withVersionStatus("DRAINING"),
    activity: expect.objectContaining({ active: true }),
  });
  await Promise.all([workflow, ...waiting].map((handle) => handle.terminate()));
  expect((await version.waitForValue(withVersionStatus("DRAINED"))).activity).toBeUndefined();
  expect((await unpolled.waitForValue({ value: 0, ...withVersionStatus("DRAINED") })).incomplete).toBeUndefined();
});

test.concurrent("the deprecated selectors count rules-based versions", async () => {
  const taskQueue = "rules";
  await server.startWorkflows(taskQueue, 2);
  await openBacklogReader({ taskQueue, selectUnversioned: "true" }).waitForValue({ value: 2 });
  await openBacklogReader({ taskQueue, buildId: "b1" }).waitForValue({ value: 0 });
  const { conflictToken } = await service.getWorkerVersioningRules({ namespace, taskQueue });
  const insertAssignmentRule = { rule: { targetBuildId: "b1" } };
  await service.updateWorkerVersioningRules({ namespace, taskQueue, conflictToken, insertAssignmentRule });
  const build = openBacklogReader({ taskQueue, buildId: "b1" });
  let started = 2;
  // The rule takes a moment to reach every partition of the queue.
  await waitUntil(async () => {
    started += (await server.startWorkflows(taskQueue, 1)).length;
    return (await build.read()).value > 0;
  });
  await openBacklogReader({ taskQueue, selectAllActive: "true" }).waitForValue({ value: started });
});

test.concurrent.each(["it's", "x' OR TaskQueue = 'three", "zäh ü"])(
  "the task queue %s stays text in a visibility query",
  async (taskQueue) => {
    await startIdleWorkflow(taskQueue);
    await openBacklogReader({ taskQueue, activationTargetQueueSize: "9", ...counting }).waitForValue(
      withRunningCount(1),
    );
  },
);

test.concurrent("a failed count keeps its last value, and with none the sample is incomplete", async () => {
  let isRefusing = false;
  const interceptCall = ({ method }) =>
    isRefusing && method.startsWith("Count") ? status.RESOURCE_EXHAUSTED : undefined;
  const gateway = await startGateway(server.address, { intercept: interceptCall });
  const metadata = { activationTargetQueueSize: "9", ...counting };
  const known = openViaGateway(gateway, {}, metadata);
  await known.waitForValue(withRunningCount(3));
  isRefusing = true;
  await known.waitForValue({ ...withRunningCount(3), warning: expect.stringMatching(/s old: .*limiting the rate/) });
  const standalone = await openViaGateway(gateway, {}, metadata).waitForValue(3);
  expect(standalone).toMatchObject({
    value: 3,
    includesInFlight: false,
    incomplete: expect.stringContaining("counted"),
  });
  expect(standalone.activity).toBeUndefined();
});

test.concurrent("TLS trusts a private CA and checks the name", async () => {
  const gateway = await startGateway(server.address, { tls: { ca } });
  const wrong = (await createCa("another")).cert;
  await openViaGateway(gateway, { ca: ca.cert }).waitForValue({ value: 3 });
  await openViaGateway({ address: gateway.address.replace("127.0.0.1", "localhost") }, { ca: ca.cert }).waitForValue({
    value: 3,
  });
  await openViaGateway(gateway, { ca: wrong }).waitForError(/unknown authority/);
  await openViaGateway(gateway, { ca: wrong }, { unsafeSsl: "true" }).waitForValue({ value: 3 });
  await openViaGateway(gateway, { ca: ca.cert }, { tlsServerName: "other.test" }).waitForError(/for another name/);
  expect((await openViaGateway(gateway).waitForError(/Temporal at/)).remediation).toContain("TLS");
});

test.concurrent("a private link gets its server name, and the namespace on every call", async () => {
  const tlsServerName = "orders.internal.test";
  const gateway = await startGateway(server.address, { tls: { ca, names: [tlsServerName] } });
  await openViaGateway(
    gateway,
    { ca: ca.cert },
    { tlsServerName, activationTargetQueueSize: "9", ...counting },
  ).waitForValue(withRunningCount(3));
  expect(new Set(gateway.serverNames)).toEqual(new Set([tlsServerName]));
  expect(new Set(gateway.calls.map((call) => call.namespace))).toEqual(new Set([namespace]));
  await openViaGateway(gateway, { ca: ca.cert }).waitForError(/for another name/);
});

test.concurrent("mutual TLS takes an encrypted key, and reports that an API key is insufficient", async () => {
  const gateway = await startGateway(server.address, { tls: { ca, mutual: true } });
  const { cert, key: plain } = await ca.issueClient("scaler");
  const keyPassword = "CANARY-key-password";
  const key = createPrivateKey(plain).export({
    type: "pkcs8",
    format: "pem",
    cipher: "aes-256-cbc",
    passphrase: keyPassword,
  });
  await openViaGateway(gateway, { ca: ca.cert, cert, key, keyPassword }).waitForValue({ value: 3 });
  await openViaGateway(gateway, { ca: ca.cert, cert, key, keyPassword: "CANARY-wrong" }).waitForError(/keyPassword/);
  const rejected = await openViaGateway(gateway, { ca: ca.cert, apiKey: "CANARY-api-key" }).waitForError(/mTLS/);
  expect(rejected.remediation).toContain("endpoint for API keys");
});

test.concurrent("an API key goes over TLS unless enableTLS is false", async () => {
  const apiKey = "CANARY-api-key";
  const interceptCall = ({ authorization }) =>
    authorization === `Bearer ${apiKey}` ? undefined : status.UNAUTHENTICATED;
  const secure = await startGateway(server.address, { tls: { ca }, intercept: interceptCall });
  await openViaGateway(secure, { apiKey: `${apiKey}\n`, ca: ca.cert }).waitForValue({ value: 3 });
  await openViaGateway(secure, { apiKey: "CANARY-wrong", ca: ca.cert }).waitForError(/denied access/);

  const plain = await startGateway(server.address, { intercept: interceptCall });
  expect((await openViaGateway(server, { apiKey }).waitForError(/not use TLS/)).remediation).toContain(
    'enableTLS: "false"',
  );
  await openViaGateway(plain, { apiKey }, { enableTLS: "false" }).waitForValue({ value: 3 });
});

test.concurrent("what is not a backlog is an error, never zero", async () => {
  const readWithStubResponse = async (outcome) =>
    openViaGateway(await startGateway(server.address, { intercept: () => outcome }));
  const limited = await (await readWithStubResponse(status.RESOURCE_EXHAUSTED)).waitForError(/limiting the rate/);
  expect(limited.retryAfterMs).toBeGreaterThan(0);
  await (await readWithStubResponse(Buffer.alloc(0))).waitForError(/no backlog statistics/);
  await (await readWithStubResponse(Buffer.from("CANARY malformed"))).waitForError(/is not a gRPC server/);
  await openViaGateway(server, {}, { namespace: "absent" }).waitForError(/has no namespace absent/);
  const version = { workerDeploymentName: "a", workerDeploymentBuildId: "b" };
  await openViaGateway(server, {}, { namespace: "absent", ...version }).waitForError(/has no namespace absent/);
  await openViaGateway({ address: `127.0.0.1:${await reservePort()}` }).waitForError(/refused the connection/);
  using web = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("CANARY") });
  await openViaGateway({ address: web.url.host }).waitForError(/gRPC|closed the connection/);
});

test.concurrent("equal reads of 200 triggers are sent once", async () => {
  const gateway = await startGateway(server.address);
  const many = Array.from({ length: 200 }, () => openViaGateway(gateway));
  await Promise.all(many.map((item) => item.waitForValue({ value: 3 })));
  gateway.calls.length = 0;
  await Promise.all(many.map((item) => item.read()));
  expect(gateway.calls).toHaveLength(3);
});

test.concurrent("triggers share one connection, which recovers from a cut and a hang and is then closed", async () => {
  const proxy = await startProxy(server.port);
  const viaProxy = { address: `127.0.0.1:${proxy.port}` };
  const shortTimeoutReader = openViaGateway(viaProxy, {}, { minConnectTimeout: "0" }, { timeoutMs: 1500 });
  const other = openViaGateway(viaProxy, {}, { taskQueue: "another" });
  await other.waitForValue({ value: 0 });
  await shortTimeoutReader.waitForValue({ value: 3 });
  await waitUntil(() => proxy.countOpenConnections() === 1);
  for (const [injectFault, error] of [
    [proxy.dropConnections, /closed the connection|is unavailable/],
    [proxy.hang, /did not respond within 1.5s/],
  ]) {
    injectFault();
    await shortTimeoutReader.waitForError(error);
    await shortTimeoutReader.waitForError(error);
    proxy.restore();
    await shortTimeoutReader.waitForValue({ value: 3 });
  }
  shortTimeoutReader.close();
  other.close();
  await waitUntil(() => proxy.countOpenConnections() === 0, { timeout: 20_000 });
});
