import { expect, test } from "bun:test";
import { openTrigger } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { startRoundRobinProxy } from "../../harness/proxy.ts";
import { installNats, startNatsCluster } from "../../servers/nats.ts";
import { checkOutcome, checkReadsDuring, expectRecovery } from "./assertions.ts";

await installNats();

const openConsumer = (address, stream) =>
  openTrigger({
    type: "nats-jetstream",
    metadata: { natsServerMonitoringEndpoint: address, account: "$G", stream, consumer: "pack" },
  });

/** `api` is `STREAM.INFO.name` or `CONSUMER.INFO.stream.name`. */
const waitForLeader = (nodes, api) =>
  waitUntil(async () => {
    const { cluster } = JSON.parse(await nodes[0].request(`$JS.API.${api}`));
    return nodes.find(({ name }) => name === cluster.leader) ?? false;
  });

const killNodes = (nodes) => Promise.all(nodes.map((node) => node.process.kill()));

test.concurrent("JetStream lag is exact through any node, and never lower after the leader is killed", async () => {
  const nodes = await startNatsCluster();
  await nodes[0].createStream("replicated", 3);
  await nodes[0].createStream("unreplicated", 1);
  const addresses = nodes.map(({ monitoring }) => monitoring);
  // As with a Service, the proxy has its own IP address and the port of the nodes.
  using service = await startRoundRobinProxy(addresses, "127.0.0.4", Number(addresses[0].split(":")[1]));
  for (const address of [...addresses, service.address]) {
    for (const stream of ["replicated", "unreplicated"]) {
      using reader = openConsumer(address, stream);
      await expectRecovery(reader, 5);
      expect(await reader.read()).toMatchObject({ value: 5, includesInFlight: true });
    }
  }

  using replicated = openConsumer(service.address, "replicated");
  using unreplicated = openConsumer(service.address, "unreplicated");
  const owner = await waitForLeader(nodes, "CONSUMER.INFO.unreplicated.pack");
  await checkReadsDuring(replicated, 5, () =>
    waitUntil(async () => {
      if ((await waitForLeader(nodes, "CONSUMER.INFO.replicated.pack")) === owner) return true;
      await owner.request("$JS.API.CONSUMER.LEADER.STEPDOWN.replicated.pack");
      return false;
    }),
  );
  await owner.process.kill();
  expect(await unreplicated.read()).toMatchObject({ ok: false });
  await expectRecovery(replicated, 5);
  expect(await unreplicated.read()).toMatchObject({ ok: false });
  await killNodes(nodes);
});

test.concurrent("a node that restarts with old data is never read as the leader", async () => {
  const nodes = await startNatsCluster();
  await nodes[0].createStream("orders", 3);
  const leader = await waitForLeader(nodes, "CONSUMER.INFO.orders.pack");
  // Each additional consumer lengthens the interval in which a starting node serves /jsz outside the cluster.
  for (let index = 0; index < 20; index++) {
    const config = { durable_name: `unused-${index}`, ack_policy: "explicit" };
    await waitUntil(() =>
      leader.request(`$JS.API.CONSUMER.DURABLE.CREATE.orders.unused-${index}`, { stream_name: "orders", config }),
    );
  }
  const stale = nodes.find((node) => node !== leader);
  const others = nodes.filter((node) => node !== stale);
  await stale.process.stop();
  await waitForLeader(others, "STREAM.INFO.orders");
  await leader.publish("orders", 4);
  await killNodes(others);

  using reader = openConsumer(stale.monitoring, "orders");
  for (let restartCount = 0; restartCount < 5; restartCount++) {
    await checkReadsDuring(reader, 9, () => stale.restart());
    expect(checkOutcome(await reader.read(), 9)).toBe(false);
    await stale.process.kill();
  }
  await killNodes(nodes);
});

test.concurrent("a leader that has lost contact with its followers is incomplete before it steps down", async () => {
  const nodes = await startNatsCluster();
  await nodes[0].createStream("orders", 3);
  const leader = await waitForLeader(nodes, "CONSUMER.INFO.orders.pack");
  using reader = openConsumer(leader.monitoring, "orders");
  await expectRecovery(reader, 5);
  await killNodes(nodes.filter((node) => node !== leader));

  // Followers elect a new leader after 4 s without a heartbeat.
  await waitUntil(async () => {
    const jsz = await (await fetch(`http://${leader.monitoring}/jsz?consumers=true`)).json();
    const { cluster } = jsz.account_details.flatMap((account) => account.stream_detail ?? [])[0].consumer_detail[0];
    return cluster.leader !== leader.name || cluster.replicas.every(({ active }) => active > 4e9);
  });
  expect(checkOutcome(await reader.read(), 5)).toBe(false);
  await killNodes(nodes);
});
