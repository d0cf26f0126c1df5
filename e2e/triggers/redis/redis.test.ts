import { expect, test } from "bun:test";
import { openTrigger, readOnce, readResult } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { startProxy } from "../../harness/proxy.ts";
import { startRedis, startSentinel } from "../../servers/redis.ts";
import * as servers from "../fixtures/servers.ts";

const { PASSWORD: password, SENTINEL_PASSWORD: sentinelPassword } = servers;
const [redis, cluster, sentinel] = await Promise.all([
  servers.getRedis(),
  servers.getRedisCluster(),
  servers.getSentinel(),
]);

const buildTrigger = (type, metadata, auth = {}) => ({
  type,
  metadata: { address: redis.address, ...metadata },
  auth: { password, ...auth },
});
const buildListTrigger = (listName, metadata = {}, auth = {}) => buildTrigger("redis", { listName, ...metadata }, auth);
const addEntries = (key, count) =>
  redis.cli("EVAL", `for id = 1, ${count} do redis.call('XADD', KEYS[1], id, 'a', 'b') end`, 1, key);

test.concurrent("counts a list, a set, a sorted set and a hash, and a missing key as empty", async () => {
  await redis.cli("RPUSH", "a list", 1, 2, 3);
  await redis.cli("SADD", "set", 1, 2);
  await redis.cli("ZADD", "zset", 1, "a");
  await redis.cli("HSET", "hash", "a", 1, "b", 2, "c", 3, "d", 4);
  expect(
    await Promise.all(["a list", "set", "zset", "hash", "absent"].map((key) => readOnce(buildListTrigger(key)))),
  ).toEqual([3, 2, 1, 4, 0]);
});

test.concurrent("reads only the database of databaseIndex", async () => {
  await redis.cli("-n", 3, "RPUSH", "third", 1, 2);
  expect(await readOnce(buildListTrigger("third", { databaseIndex: "3" }))).toBe(2);
  expect(await readOnce(buildListTrigger("third", { databaseIndex: "99" }))).toContain("has no such database");
});

test.concurrent("reports the server's error replies", async () => {
  await redis.cli("SET", "plain", "CANARY");
  await redis.cli("ACL", "SETUSER", "reader", "on", ">CANARY-of-reader", "~open*", "+@read");
  await redis.cli("RPUSH", "open", 1);
  const reader = { username: "reader", password: "CANARY-of-reader" };
  expect(await readOnce(buildListTrigger("open", {}, reader))).toBe(1);
  expect(await readOnce(buildListTrigger("plain", {}, reader))).toContain("denied access to the key");
  expect(await readOnce(buildListTrigger("plain"))).toContain("is not a list");
  expect(await readOnce(buildListTrigger("open", {}, { password: "CANARY-wrong" }))).toContain(
    "rejected the user or password",
  );
  expect(await readOnce(buildListTrigger("open", {}, { password: "" }))).toContain("requires a password");
  expect(
    await readOnce(buildTrigger("redis-streams", { stream: "plain", consumerGroup: "g", lagCount: "1" })),
  ).toContain("another type");
});

test.concurrent("reads a stream's length, pending entries and lag", async () => {
  const readStream = (metadata) => readOnce(buildTrigger("redis-streams", { stream: "events", ...metadata }));
  const [pending, lag] = [{ consumerGroup: "g" }, { consumerGroup: "g", lagCount: "5" }];
  expect([await readStream(lag), await readStream(pending)]).toEqual([0, 0]);
  await addEntries("events", 10);
  expect(await readStream(lag)).toBe(10);
  expect(await readResult(buildTrigger("redis-streams", { stream: "events", ...pending }))).toMatchObject({
    value: 0,
    warning: expect.stringContaining("does not exist yet"),
  });
  await redis.cli("XGROUP", "CREATE", "events", "g", 0);
  expect(await readStream(pending)).toBe(0);
  await redis.cli("XREADGROUP", "GROUP", "g", "worker", "COUNT", 3, "STREAMS", "events", ">");
  expect([await readStream({}), await readStream(pending), await readStream(lag)]).toEqual([10, 3, 7]);
  await redis.cli("XDEL", "events", "8-0");
  expect(await redis.cli("--json", "XINFO", "GROUPS", "events")).toContain('"lag":null');
  expect(await readStream(lag)).toBe(6);
});

test.concurrent("no pending entries is incomplete while entries are undelivered", async () => {
  const trigger = buildTrigger("redis-streams", { stream: "undelivered", consumerGroup: "g" });
  await addEntries("undelivered", 1);
  await redis.cli("XGROUP", "CREATE", "undelivered", "g", 0);
  expect(await readResult(trigger)).toMatchObject({ value: 0, incomplete: expect.stringContaining("undelivered") });
  await redis.cli("XREADGROUP", "GROUP", "g", "worker", "STREAMS", "undelivered", ">");
  await redis.cli("XACK", "undelivered", "g", "1-0");
  const idle = await readResult(trigger);
  expect([idle.value, idle.incomplete]).toEqual([0, undefined]);
});

test.concurrent("each sample states whether it includes work in flight", async () => {
  await redis.cli("RPUSH", "flight-list", 1);
  await addEntries("flight", 2);
  await redis.cli("XGROUP", "CREATE", "flight", "g", 0);
  await redis.cli("XREADGROUP", "GROUP", "g", "worker", "COUNT", 1, "STREAMS", "flight", ">");
  const readStream = (metadata) => readResult(buildTrigger("redis-streams", { stream: "flight", ...metadata }));
  expect(await readResult(buildListTrigger("flight-list"))).toMatchObject({ value: 1, includesInFlight: false });
  expect(await readStream({})).toMatchObject({ value: 2, includesInFlight: true });
  expect(await readStream({ consumerGroup: "g" })).toMatchObject({ value: 1, includesInFlight: true });
  expect(await readStream({ consumerGroup: "g", lagCount: "5" })).toMatchObject({ value: 1, includesInFlight: false });
});

test.concurrent("a lag too long to count is never understated", async () => {
  await addEntries("long", 1500);
  await redis.cli("XGROUP", "CREATE", "long", "g", "100-0");
  await redis.cli("XDEL", "long", "700-0");
  const outcome = await readResult(
    buildTrigger("redis-streams", { stream: "long", consumerGroup: "g", lagCount: "5" }),
  );
  expect(outcome).toMatchObject({ value: 1499, warning: expect.stringContaining("does not report") });
});

test.concurrent("stops reading a reply that is above the size limit", async () => {
  const own = await startRedis();
  await own.cli("EVAL", "for id = 1, 3 do redis.call('XADD', 'big', id, 'a', string.rep('b', 24e6)) end", 0);
  await own.cli("XGROUP", "CREATE", "big", "g", 0);
  await own.cli("XDEL", "big", "2-0");
  const metadata = { address: own.address, stream: "big", consumerGroup: "g", lagCount: "5" };
  expect(await readOnce(buildTrigger("redis-streams", metadata))).toContain("more than 32 MiB");
  await own.process.kill();
});

test.concurrent("finds a key in a cluster past a dead seed, and follows it as its slot moves", async () => {
  const deadProxy = await startProxy(cluster[0].port);
  deadProxy.dropConnections();
  const [low, high] = cluster;
  const addresses = `127.0.0.1:${deadProxy.port}, ${low.address}`;
  const session = openTrigger({
    type: "redis-cluster",
    metadata: { addresses, listName: "foo" },
    auth: { password },
  });
  await low.cli("RPUSH", "foo", 1, 2, 3);
  expect(await readOnce(session)).toBe(3);
  expect(await readOnce(buildListTrigger("foo", { address: low.address }))).toContain(
    "is a cluster node without this key",
  );

  const slot = await low.cli("CLUSTER", "KEYSLOT", "foo");
  const [lowId, highId] = await Promise.all(cluster.map((node) => node.cli("CLUSTER", "MYID")));
  await low.cli("CLUSTER", "SETSLOT", slot, "IMPORTING", highId);
  await high.cli("CLUSTER", "SETSLOT", slot, "MIGRATING", lowId);
  await high.cli("MIGRATE", "127.0.0.1", low.port, "foo", 0, 30_000, "AUTH", password);
  expect(await readOnce(session)).toBe(3);
  for (const node of cluster) await node.cli("CLUSTER", "SETSLOT", slot, "NODE", lowId);
  expect(await readOnce(session)).toBe(3);
  session.close();
});

test.concurrent("follows a failover, though the old master still responds", async () => {
  const [first, second] = await Promise.all([startRedis({ password }), startRedis({ password })]);
  const watcher = await startSentinel(first, { master: password, sentinel: sentinelPassword });
  await first.cli("RPUSH", "jobs", 1);
  await second.cli("RPUSH", "jobs", 1, 2);
  const metadata = { hosts: "127.0.0.1", ports: String(watcher.port), sentinelMaster: "main", listName: "jobs" };
  const session = openTrigger({ type: "redis-sentinel", metadata, auth: { password, sentinelPassword } });
  expect(await readOnce(session)).toBe(1);
  await watcher.cli("SENTINEL", "REMOVE", "main");
  expect(await readOnce(session)).toContain("monitors no master of that name");
  await watcher.cli("SENTINEL", "MONITOR", "main", "127.0.0.1", second.port, 1);
  expect(await readOnce(session)).toBe(2);
  session.close();
  await Promise.all([first, second, watcher].map((server) => server.process.kill()));
});

// Not concurrent: a read that exceeds the short timeout closes the connection that the other tests share.
test("skips a sentinel that hangs", async () => {
  const silent = await startProxy(sentinel.port);
  silent.hang();
  const metadata = {
    address: `127.0.0.1:${silent.port},${sentinel.address}`,
    sentinelMaster: "main",
    listName: "absent",
  };
  const session = openTrigger({ ...buildTrigger("redis-sentinel", metadata, { sentinelPassword }), timeoutMs: 1500 });
  expect(await readOnce(session)).toContain("did not respond");
  await waitUntil(async () => (await readOnce(session)) === 0);
  session.close();
});

test.concurrent("flow has a list's depth, a group's counters, and with a wait target a stream's counters", async () => {
  const readFlow = async (metadata, context) =>
    (await readResult(buildTrigger("redis-streams", { stream: "flow", ...metadata }), context)).flow;
  const waitTarget = { getOwnerAnnotations: () => ({ "keda-ts.dev/target-wait": "30s" }) };
  await redis.cli("RPUSH", "flow-list", 1, 2);
  expect((await readResult(buildListTrigger("flow-list"))).flow).toEqual({ waiting: 2 });
  expect(await readFlow({}, waitTarget)).toEqual({ waiting: 0 });
  await addEntries("flow", 10);
  await redis.cli("XGROUP", "CREATE", "flow", "g", 0);
  const lag = { consumerGroup: "g", lagCount: "5" };
  expect(await readFlow(lag)).toEqual({ waiting: 10, inFlight: 0 });
  await redis.cli("XREADGROUP", "GROUP", "g", "worker", "COUNT", 3, "STREAMS", "flow", ">");
  await redis.cli("XACK", "flow", "g", "1-0");
  expect(await readFlow(lag)).toEqual({ waiting: 7, inFlight: 2, arrivedTotal: 10, completedTotal: 1 });
  await redis.cli("XDEL", "flow", "1-0");
  expect(await readFlow({})).toEqual({ waiting: 9 });
  expect(await readFlow({}, waitTarget)).toEqual({ waiting: 9, arrivedTotal: 10, completedTotal: 1 });
});
