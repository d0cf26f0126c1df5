import { test } from "bun:test";
import { WATCHED_INDEXES, watchTriggers } from "../../harness/assertions/change-watches.ts";
import { startRedis } from "../../servers/redis.ts";

const redis = await startRedis();

test("detects new items and an unreadable key, and ends every watch when the server stops", async () => {
  const buildTrigger = (type, metadata) => ({ type, metadata: { address: redis.address, ...metadata } });
  await redis.cli("XGROUP", "CREATE", "key-0", "workers", 0, "MKSTREAM");
  using watches = await watchTriggers([
    buildTrigger("redis-streams", { stream: "key-0", consumerGroup: "workers", lagCount: "5" }),
    ...WATCHED_INDEXES.slice(1).map((index) => buildTrigger("redis", { listName: `key-${index}` })),
  ]);
  await redis.cli("SET", "key-3", "a string");
  await watches.expectChanged([3]);
  await redis.cli("RPUSH", "key-5", "item");
  await redis.cli("XADD", "key-0", "*", "field", "value");
  await watches.expectChanged([0, 3, 5]);
  await redis.process.kill();
  await watches.expectChanged(WATCHED_INDEXES);
});
