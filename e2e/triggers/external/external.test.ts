import { expect, test } from "bun:test";
import { status } from "@grpc/grpc-js";
import { openTrigger, readOnce, readResult } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { startProxy } from "../../harness/proxy.ts";
import * as servers from "../fixtures/servers.ts";

const scaler = await servers.getScaler();

function openScripted(name, script, { type = "external", requestPoll = () => {}, address = scaler.address } = {}) {
  scaler.scripts.set(name, { active: false, metrics: { jobs: { target: 5, values: [0] } }, ...script });
  const metadata = { scalerAddress: address, queue: "mail", tokenFromEnv: "CANARY" };
  return { type, metadata, context: { owner: { kind: "ScaledObject", namespace: "shop", name }, requestPoll } };
}

test.concurrent("sends the object reference, and takes value, target and activity from the scaler", async () => {
  const trigger = openScripted("plain", { metrics: { jobs: { target: 5, values: [300] } } });
  expect(await readResult(trigger)).toMatchObject({ value: 300, target: 5, activity: { active: false } });
  expect(scaler.scripts.get("plain").seen).toEqual({ namespace: "shop", metadata: trigger.metadata });
});

test.concurrent.each(["tlsClientCert", "tlsClientKey"])("%s alone is ignored, as in KEDA", async (name) => {
  const trigger = openScripted(name.toLowerCase(), { metrics: { jobs: { target: 5, values: [7] } } });
  const pem = name === "tlsClientCert" ? servers.client.cert : servers.client.key;
  expect(await readOnce({ ...trigger, auth: { [name]: pem } })).toBe(7);
});

test.concurrent("adds up a metric's values, and follows the metric that requires the most replicas", async () => {
  const metrics = { big: { target: 100, values: [200] }, urgent: { target: 0.5, values: [1.25, 2] } };
  expect(await readResult(openScripted("two", { active: true, metrics }))).toMatchObject({
    value: 3.25,
    target: 0.5,
    activity: { active: true },
  });
});

test.concurrent.each([
  ["returned no metric", { metrics: {} }],
  ["returned no value for odd", { metrics: { odd: { target: 5, values: [Number.NaN] } } }],
  ["returned no target above 0 for jobs", { metrics: { jobs: { target: 0, values: [1] } } }],
  [
    "returned gRPC status UNAVAILABLE",
    { failure: { code: status.UNAVAILABLE, details: "CANARY: connection refused" } },
  ],
])("a scaler that %s is an error", async (message, script) => {
  expect(await readOnce(openScripted(message, script))).toContain(message);
});

test.concurrent("a scaler with no value is active or inactive as it reports, and a lower bound if active", async () => {
  const metrics = { jobs: { target: 5, values: [] } };
  expect(await readResult(openScripted("empty-active", { active: true, metrics }))).toMatchObject({
    activity: { active: true },
    incomplete: "the scaler returned no value for jobs",
  });
  const inactive = await readResult(openScripted("empty-inactive", { metrics }));
  expect(inactive).toMatchObject({ activity: { active: false }, empty: true });
  expect(inactive.incomplete).toBeUndefined();
});

test.concurrent("a push requests one poll and counts as activity, across broken streams", async () => {
  const proxy = await startProxy(scaler.port);
  let pollRequestCount = 0;
  const options = { type: "external-push", requestPoll: () => pollRequestCount++, address: `127.0.0.1:${proxy.port}` };
  const session = openTrigger(openScripted("pushed", {}, options));
  const isActive = async () => (await session.read()).activity.active;
  const waitForStream = () => waitUntil(() => scaler.streams("pushed")[0] ?? false);
  expect(await isActive()).toBe(false);

  for (const pushed of [false, true, true, true]) (await waitForStream()).push(pushed);
  (await waitForStream()).end();
  await waitForStream();
  expect(pollRequestCount).toBe(1);
  expect([await isActive(), await isActive()]).toEqual([true, false]);

  proxy.dropConnections();
  await waitUntil(() => scaler.streams("pushed").length === 0);
  proxy.restore();
  (await waitForStream()).push(true);
  await waitUntil(() => pollRequestCount === 2);

  session.close();
  await waitUntil(() => scaler.streams("pushed").length === 0 && proxy.countOpenConnections() === 0);
});
