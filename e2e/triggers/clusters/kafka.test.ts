import { expect, test } from "bun:test";
import { openTrigger } from "../../harness/assertions/trigger-reader.ts";
import { startRoundRobinProxy } from "../../harness/proxy.ts";
import { startKafkaCluster } from "../../servers/kafka.ts";
import { expectRecovery } from "./assertions.ts";

const cluster = await startKafkaCluster();

async function createTopic(name, replicas) {
  const topic = await cluster.createTopic(name, replicas);
  await cluster.produce(topic, [10, 20, 30]);
  await cluster.commit(topic, topic, [1, 2, 3]);
  return topic;
}

test("Kafka lag is exact through any broker, and never lower after the leader and coordinator is killed", async () => {
  const replicated = await createTopic("replicated", [
    [1, 2, 3],
    [2, 3, 1],
    [3, 1, 2],
  ]);
  const unreplicated = await createTopic("unreplicated", [1, 2, 3]);
  const addresses = cluster.nodes.map(({ address }) => address);
  using service = await startRoundRobinProxy(addresses);
  const openLagReader = (topic, bootstrapServers = service.address, extra = { topic }) =>
    openTrigger({ type: "kafka", metadata: { bootstrapServers, consumerGroup: topic, ...extra } });

  for (const address of [...addresses, service.address, service.address, service.address]) {
    for (const topic of [replicated, unreplicated]) {
      using reader = openLagReader(topic, address);
      await expectRecovery(reader, 54);
    }
  }

  using replicatedReader = openLagReader(replicated);
  using discoveringReader = openLagReader(replicated, service.address, {});
  using unreplicatedReader = openLagReader(unreplicated);
  for (const reader of [replicatedReader, discoveringReader, unreplicatedReader]) {
    await expectRecovery(reader, 54);
  }

  await cluster.nodes[0].process.kill();
  expect(await unreplicatedReader.read()).toMatchObject({ ok: false });
  await Promise.all([expectRecovery(replicatedReader, 54), expectRecovery(discoveringReader, 54)]);
  expect(await unreplicatedReader.read()).toMatchObject({ ok: false });

  // Without a controller quorum, no leader is elected for the partitions of broker 2.
  await cluster.nodes[1].process.kill();
  expect(await replicatedReader.read()).toMatchObject({ ok: false });
  await cluster.nodes[2].process.kill();
});
