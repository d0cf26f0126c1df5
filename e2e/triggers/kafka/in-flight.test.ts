import { expect, test } from "bun:test";
import { Consumer } from "@platformatic/kafka";
import { openSession } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { reservePort } from "../../harness/process/ports.ts";
import { getSharedKafka } from "../../servers/kafka.ts";

const broker = await getSharedKafka();
const EMPTY_WORK = { count: 0, consumers: [], isAdvisory: true };
const openGroup = (topic, bootstrapServers = broker.address.plain) =>
  openSession({ type: "kafka", metadata: { topic, consumerGroup: topic, bootstrapServers } });

test.concurrent.each(["classic", "consumer"])(
  "members of a %s group have the lag of their partitions",
  async (groupProtocol) => {
    const topic = await broker.createTopic(groupProtocol, 2);
    await broker.produce(topic, [10, 4]);
    await broker.commit(topic, topic, [3, 4]);
    const session = openGroup(topic);
    expect(await session.readInFlight({})).toEqual(EMPTY_WORK);

    const options = { groupId: topic, groupProtocol, bootstrapBrokers: [broker.address.plain] };
    const consumers = ["a", "b"].map((clientId) => new Consumer({ ...options, clientId }));
    try {
      await Promise.all(consumers.map((consumer) => consumer.consume({ topics: [topic], autocommit: false })));
      await waitUntil(async () => {
        const work = await session.readInFlight({});
        expect(work).toMatchObject({ count: 7, isAdvisory: true });
        for (const [index, { memberId, assignments }] of consumers.entries()) {
          expect(assignments).toEqual([{ topic, partitions: [expect.any(Number)] }]);
          const count = assignments[0].partitions[0] === 0 ? 7 : 0;
          expect(work.consumers).toContainEqual({ id: memberId, address: "127.0.0.1", name: "ab"[index], count });
        }
      });
    } finally {
      await Promise.all(consumers.map((consumer) => consumer.close(true)));
    }
  },
);

test.concurrent("an unknown group or an unreachable broker gives an empty advisory result", async () => {
  const topic = await broker.createTopic("no-group", 1);
  expect(await openGroup(topic).readInFlight({})).toEqual(EMPTY_WORK);
  expect(await openGroup(topic, `127.0.0.1:${await reservePort()}`).readInFlight({})).toEqual(EMPTY_WORK);
});
