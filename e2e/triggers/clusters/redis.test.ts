import { expect, test } from "bun:test";
import { openSession, openTrigger } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { startProxy, startRoundRobinProxy } from "../../harness/proxy.ts";
import { installRedis, startRedis, startReplicatedRedisCluster, waitForReplication } from "../../servers/redis.ts";
import { checkOutcome, expectRecovery } from "./assertions.ts";

await installRedis();

const IMMEDIATE_SYNC = "repl-diskless-sync-delay 0";
const INCOMPLETE = { ok: true, incomplete: expect.stringContaining("replica") };

const startReplica = (port) => startRedis({ config: [`replicaof 127.0.0.1 ${port}`, IMMEDIATE_SYNC] });
const startService = (servers) => startRoundRobinProxy(servers.map(({ address }) => address));
const killServers = (servers) => Promise.all(servers.map((server) => server.process.kill()));
const openList = (type, { address }, metadata = {}, auth = {}) =>
  openTrigger({ type, metadata: { address, listName: "jobs", ...metadata }, auth });

test.concurrent("a replica that has not synchronized is incomplete, and the next read uses another endpoint", async () => {
  const master = await startRedis({ config: ["repl-diskless-sync-delay 3600"] });
  await master.cli("RPUSH", "jobs", 1, 2, 3);
  await master.cli("XADD", "events", "*", "a", "b");
  const replica = await startReplica(master.port);
  using service = await startService([replica, master]);
  using list = openList("redis", service);
  expect(await list.read()).toMatchObject(INCOMPLETE);
  expect(checkOutcome(await list.read(), 3)).toBe(true);

  for (const metadata of [{}, { consumerGroup: "g", lagCount: "5" }]) {
    using stream = openTrigger({
      type: "redis-streams",
      metadata: { address: replica.address, stream: "events", ...metadata },
    });
    expect(await stream.read()).toMatchObject(INCOMPLETE);
  }
  const metadata = { address: replica.address, stream: "events", consumerGroup: "g" };
  const session = openSession({ type: "redis-streams", metadata });
  expect(await session.readInFlight({})).toEqual({ error: expect.stringContaining("replica") });
  session.close();
  await replica.cli("ACL", "SETUSER", "reader", "on", ">secret", "~*", "+@read");
  using restricted = openList("redis", replica, {}, { username: "reader", password: "secret" });
  expect(await restricted.read()).toMatchObject(INCOMPLETE);
  await killServers([master, replica]);
});

test.concurrent("a connected replica is exact, even at 0, and a disconnected replica is incomplete", async () => {
  const master = await startRedis({ config: [IMMEDIATE_SYNC] });
  const link = await startProxy(master.port);
  const replica = await startReplica(link.port);
  await waitForReplication(replica);
  using reader = openList("redis", replica);
  expect(checkOutcome(await reader.read(), 0)).toBe(true);

  link.dropConnections();
  await waitUntil(async () => (await replica.cli("INFO", "replication")).includes("master_link_status:down"));
  await master.cli("RPUSH", "jobs", 1, 2, 3);
  expect(await reader.read()).toMatchObject(INCOMPLETE);
  await killServers([master, replica]);
  await link.stop();
});

test.concurrent("three sentinels behind a Service are exact after a failover, and incomplete without a majority", async () => {
  const master = await startRedis({ config: [IMMEDIATE_SYNC] });
  await master.cli("RPUSH", "jobs", 1, 2, 3);
  const replicas = await Promise.all([startReplica(master.port), startReplica(master.port)]);
  await Promise.all(replicas.map(waitForReplication));
  const config = [
    // Two sentinels cannot start a failover until the test lowers this quorum.
    `sentinel monitor main 127.0.0.1 ${master.port} 3`,
    "sentinel down-after-milliseconds main 2000",
    "sentinel failover-timeout main 5000",
  ];
  const sentinels = await Promise.all([1, 2, 3].map(() => startRedis({ isSentinel: true, config })));
  for (const sentinel of sentinels) {
    await waitUntil(async () => /slaves=2,sentinels=3/.test(await sentinel.cli("INFO", "sentinel")));
  }
  using service = await startService(sentinels);
  using reader = openList("redis-sentinel", service, { sentinelMaster: "main" });
  expect(checkOutcome(await reader.read(), 3)).toBe(true);

  await killServers([master, sentinels[0]]);
  expect(await reader.read()).toMatchObject({ ok: false });
  for (const sentinel of sentinels.slice(1)) await sentinel.cli("SENTINEL", "SET", "main", "quorum", 2);
  await expectRecovery(reader, 3);
  // The sentinel that led the failover learns the new master before the other does.
  await waitUntil(async () => !(await sentinels[2].cli("INFO", "sentinel")).includes(`:${master.port},`));

  // A sentinel that reaches no majority cannot know whether the others have promoted another master.
  await sentinels[1].process.kill();
  await waitUntil(async () => /s_down.*s_down/s.test(await sentinels[2].cli("SENTINEL", "SENTINELS", "main")));
  using isolated = openList("redis-sentinel", sentinels[2], { sentinelMaster: "main" });
  expect(await isolated.read()).toMatchObject({ value: 3, incomplete: expect.stringContaining("majority") });
  await killServers([...replicas, ...sentinels]);
});

test.concurrent("a Redis Cluster is exact through any node and after a failover, and fails for a lost shard", async () => {
  const { masters, replica } = await startReplicatedRedisCluster();
  // Key "b" is in slot 3300, on the replicated master. Key "a" is in slot 15495, on the third master.
  for (const key of ["a", "b"]) await masters[0].cli("RPUSH", key, 1, 2, 3);
  await waitUntil(async () => (await replica.cli("DBSIZE")) === "1");
  using service = await startService([replica, ...masters]);
  for (const seed of [replica, ...masters, service]) {
    for (const listName of ["a", "b"]) {
      using reader = openList("redis-cluster", seed, { listName });
      expect(checkOutcome(await reader.read(), 3)).toBe(true);
    }
  }

  using replicated = openList("redis-cluster", service, { listName: "b" });
  using unreplicated = openList("redis-cluster", service, { listName: "a" });
  await expectRecovery(replicated, 3);
  await masters[0].process.kill();
  await expectRecovery(replicated, 3);
  await expectRecovery(unreplicated, 3);
  await masters[2].process.kill();
  expect(await unreplicated.read()).toMatchObject({ ok: false });
  await killServers([replica, masters[1]]);
});
