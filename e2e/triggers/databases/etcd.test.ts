import { afterAll, expect, test } from "bun:test";
import { openTrigger, readOnce, readResult } from "../../harness/assertions/trigger-reader.ts";
import { sleep, waitUntil } from "../../harness/assertions/wait.ts";
import { startEtcd } from "../../servers/etcd.ts";
import { getEtcd, LOGIN } from "../fixtures/database-targets.ts";
import { buildFailure } from "./assertions.ts";

const [server, cluster] = await Promise.all([getEtcd(), startEtcd(3)]);

afterAll(() => Promise.all(cluster.members.map(({ process }) => process.kill())));

const buildTrigger = ({ members }, watchKey, auth = LOGIN) => ({
  type: "etcd",
  metadata: { endpoints: members.map(({ address }) => address).join(), watchKey, value: "1" },
  auth,
});

/** A login that fails during a leader election is `unavailable`. */
const TRANSIENT_CODES = ["timeout", "connection", "unavailable"];

/** Reads once, and then only when the scaler requests it or after a transient error, which may start no watch. */
async function startPolling(trigger) {
  const results = [];
  let isClosed = false;
  async function readTrigger() {
    while (!isClosed) {
      const result = await reader.read();
      results.push(result);
      if (!TRANSIENT_CODES.includes(result.code)) return;
      await sleep(200);
    }
  }
  function stopPolling() {
    isClosed = true;
    reader.close();
  }
  const reader = openTrigger(trigger, { requestPoll: readTrigger });
  await readTrigger();
  const waitForValue = (expected) =>
    waitUntil(() => results.some(({ value }) => value === expected), { timeout: 120_000 });
  return { results, waitForValue, [Symbol.dispose]: stopPolling };
}

test("a missing key, a value that is not a number and a failed login are errors", async () => {
  await server.runEtcdctl("put", "jobs-text", "CANARY");
  const readKey = (key, auth) => readResult(buildTrigger(server, key, auth));
  expect(await readKey("jobs-absent")).toMatchObject(buildFailure("not-found", "no key jobs-absent"));
  expect(await readKey("jobs-text")).toMatchObject(buildFailure("invalid-response", "not a number"));
  expect(await readKey("other")).toMatchObject(buildFailure("forbidden", "denied access"));
  expect(await readKey("jobs", { ...LOGIN, password: "wrong" })).toMatchObject(
    buildFailure("unauthenticated", "rejected"),
  );
  expect(await readKey("jobs", {})).toMatchObject(buildFailure("unauthenticated", "requires a login"));
});

test("creating or changing the key requests a read", async () => {
  using poller = await startPolling(buildTrigger(server, "jobs-watched"));
  // The second read is caused by the start of the watch.
  await waitUntil(() => poller.results.filter(({ code }) => code === "not-found").length > 1);
  for (const value of [2.5, 0]) {
    await server.runEtcdctl("put", "jobs-watched", String(value));
    await poller.waitForValue(value);
  }
});

test("an invalidated token is replaced within the read", async () => {
  await server.runEtcdctl("user", "add", "renewed:password");
  await server.runEtcdctl("user", "grant-role", "renewed", "reader");
  using reader = openTrigger(buildTrigger(server, "jobs", { username: "renewed", password: "password" }));
  expect(await readOnce(reader)).toBe(3);
  await server.runEtcdctl("user", "delete", "renewed");
  await server.runEtcdctl("user", "add", "renewed:password");
  await server.runEtcdctl("user", "grant-role", "renewed", "reader");
  expect(await readOnce(reader)).toBe(3);
});

test("reads and the watch move to another member when one stops", async () => {
  const writeValue = (value) => waitUntil(() => cluster.runEtcdctl("put", "jobs", String(value)), { timeout: 120_000 });
  await writeValue(1);
  using poller = await startPolling(buildTrigger(cluster, "jobs"));
  await poller.waitForValue(1);
  await cluster.members[0].process.kill();
  await writeValue(2);
  await poller.waitForValue(2);
  await writeValue(4);
  await poller.waitForValue(4);
});
