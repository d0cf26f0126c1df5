import { describe, expect, test } from "bun:test";
import { readInFlight } from "../../harness/assertions/trigger-reader.ts";
import * as servers from "../fixtures/servers.ts";

const HOUR_MS = 3_600_000;
const { PASSWORD: password, SENTINEL_PASSWORD: sentinelPassword } = servers;
const [redis, cluster, sentinel] = await Promise.all([
  servers.getRedis(),
  servers.getRedisCluster(),
  servers.getSentinel(),
]);

async function readSortedWork(type, metadata, { auth = {}, annotations = {} } = {}) {
  const work = await readInFlight(
    { type, metadata: { address: redis.address, ...metadata }, auth: { password, ...auth } },
    annotations,
  );
  work.consumers?.sort((a, b) => a.id.localeCompare(b.id));
  return work;
}

const buildConsumer = (name, count, progress) => ({ id: name, name, count, progress });

/** Consumer web-0 holds entries 1 and 2, and web-1 holds entry 3. Entry 4 is undelivered. */
async function createStream(server, stream) {
  for (const id of [1, 2, 3, 4]) await server.cli("XADD", stream, id, "a", "b");
  await server.cli("XGROUP", "CREATE", stream, "workers", 0);
  await server.cli("XREADGROUP", "GROUP", "workers", "web-0", "COUNT", 2, "STREAMS", stream, ">");
  await server.cli("XREADGROUP", "GROUP", "workers", "web-1", "COUNT", 1, "STREAMS", stream, ">");
  return { stream, consumerGroup: "workers", lagCount: "5" };
}

describe.each([
  ["redis-streams", redis, {}, {}],
  ["redis-cluster-streams", cluster[0], { address: cluster[0].address }, {}],
  ["redis-cluster-streams", cluster[0], { address: cluster[1].address }, {}],
  ["redis-sentinel-streams", redis, { address: sentinel.address, sentinelMaster: "main" }, { sentinelPassword }],
])("%s", (type, server, connection, auth) => {
  test.concurrent("lists pending entries by consumer, with the oldest id as progress", async () => {
    const metadata = { ...(await createStream(server, `held-${type}-${connection.address}`)), ...connection };
    expect(await readSortedWork(type, metadata, { auth })).toEqual({
      count: 3,
      consumers: [buildConsumer("web-0", 2, "1-0"), buildConsumer("web-1", 1, "3-0")],
    });
    await server.cli("XACK", metadata.stream, "workers", 1, 3);
    expect(await readSortedWork(type, metadata, { auth })).toEqual({
      count: 1,
      consumers: [buildConsumer("web-0", 1, "2-0"), buildConsumer("web-1", 0, "")],
    });
  });
});

test.concurrent("an entry older than 2 h and twice the busy timeout is not counted", async () => {
  const metadata = await createStream(redis, "abandoned");
  await redis.cli("XCLAIM", "abandoned", "workers", "web-0", 0, 1, "IDLE", 3 * HOUR_MS);
  await redis.cli("XCLAIM", "abandoned", "workers", "web-1", 0, 3, "IDLE", 3 * HOUR_MS);
  expect(await readSortedWork("redis-streams", metadata)).toEqual({
    count: 1,
    consumers: [buildConsumer("web-0", 1, "2-0"), buildConsumer("web-1", 0, "")],
  });
  const annotations = { "keda-ts.dev/busy-timeout": "2h" };
  expect(await readSortedWork("redis-streams", metadata, { annotations })).toMatchObject({ count: 3 });
});

test.concurrent("a missing stream or group has no work in flight", async () => {
  const metadata = await createStream(redis, "other-group");
  for (const missing of [{ stream: "no-stream" }, { consumerGroup: "no-group" }]) {
    expect(await readSortedWork("redis-streams", { ...metadata, ...missing })).toEqual({ count: 0, consumers: [] });
  }
});

test.concurrent("@read is sufficient, and the look-up is unavailable without XINFO", async () => {
  const metadata = await createStream(redis, "restricted");
  await redis.cli("ACL", "SETUSER", "stream-reader", "on", `>${password}`, "~*", "+@read");
  const options = { auth: { username: "stream-reader" } };
  expect(await readSortedWork("redis-streams", metadata, options)).toMatchObject({ count: 3 });
  await redis.cli("ACL", "SETUSER", "stream-reader", "-xinfo");
  expect(await readSortedWork("redis-streams", metadata, options)).toEqual({
    unavailable: expect.stringContaining("ACL"),
  });
});

test.concurrent("the look-up is unavailable for a list, and for a stream without a group", async () => {
  expect(await readSortedWork("redis", { listName: "jobs" })).toHaveProperty("unavailable");
  expect(await readSortedWork("redis-streams", { stream: "jobs" })).toHaveProperty("unavailable");
});
