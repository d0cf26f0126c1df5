import { test } from "bun:test";
import { WATCHED_INDEXES, watchTriggers } from "../../harness/assertions/change-watches.ts";
import { getSharedKafka } from "../../servers/kafka.ts";

const broker = await getSharedKafka();

test("detects a message and a deleted topic, and leaves the other groups watched", async () => {
  const [deleted, single, shared] = await Promise.all([1, 2, 1].map((count) => broker.createTopic("watched", count)));
  const triggers = WATCHED_INDEXES.map((index) => ({
    type: "kafka",
    metadata: {
      bootstrapServers: broker.address.plain,
      consumerGroup: `watched-${index}`,
      topic: [deleted, single][index] ?? shared,
      offsetResetPolicy: "earliest",
    },
  }));
  using watches = await watchTriggers(triggers);
  await broker.admin.deleteTopics({ topics: [deleted] });
  await watches.expectChanged([0]);
  await broker.produce(single, [0, 1]);
  await watches.expectChanged([0, 1]);
  await broker.produce(shared, [1]);
  await watches.expectChanged(WATCHED_INDEXES);
});
