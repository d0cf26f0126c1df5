import { expect, test } from "bun:test";
import { openSession, openTrigger, readOnce } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { startNatsCluster } from "../../servers/nats.ts";
import * as servers from "../fixtures/servers.ts";

const [nats, nodes] = await Promise.all([servers.getNats(), startNatsCluster()]);

const buildTrigger = (server, metadata = {}) => ({
  type: "nats-jetstream",
  metadata: {
    natsServerMonitoringEndpoint: server.monitoring,
    account: "$G",
    stream: "orders",
    consumer: "pack",
    ...metadata,
  },
});

test.concurrent("counts messages until they are acknowledged, and names what is missing", async () => {
  await nats.createStream("orders", 1);
  await nats.request("$JS.API.CONSUMER.MSG.NEXT.orders.pack");
  expect(await readOnce(buildTrigger(nats))).toBe(5);
  expect(await readOnce(buildTrigger(nats, { consumer: "other" }))).toContain("has no consumer other of stream orders");
  expect(await readOnce(buildTrigger(nats, { stream: "other" }))).toContain("has no stream other");
  expect(await readOnce(buildTrigger(nats, { account: "other&x" }))).toMatch(/no such account|returned 400/);
});

test.concurrent("reads the consumer's leader through any node, and finds the next one", async () => {
  await nodes[0].createStream("orders", 3);
  const getLeader = async (node) => {
    const { cluster } = JSON.parse(await node.request("$JS.API.CONSUMER.INFO.orders.pack"));
    return nodes.find(({ name }) => name === cluster.leader) ?? false;
  };
  const waitForLeaderRead = (session, node) =>
    waitUntil(async () => {
      const { monitoring } = await getLeader(node);
      const details = expect.arrayContaining([{ label: "read from", value: `http://${monitoring}` }]);
      expect(await session.read()).toMatchObject({ value: 5, details });
    });
  const leader = await waitUntil(() => getLeader(nodes[0]));
  const follower = nodes.find((node) => node !== leader);
  const session = openTrigger(buildTrigger(follower));
  await waitForLeaderRead(session, follower);
  // The same node may win the election.
  await waitUntil(async () => {
    const current = await getLeader(follower);
    if (current === leader) await follower.request("$JS.API.CONSUMER.LEADER.STEPDOWN.orders.pack");
    return ![false, leader].includes(current);
  });
  await waitForLeaderRead(session, follower);
  session.close();
  await Promise.all(nodes.map((node) => node.process.kill()));
});

test.concurrent("reports unacknowledged messages, with progress only when the oldest is acknowledged", async () => {
  const createConsumer = (durable_name, config) =>
    nats.request(`$JS.API.CONSUMER.DURABLE.CREATE.jobs.${durable_name}`, {
      stream_name: "jobs",
      config: { durable_name, ...config },
    });
  const openConsumer = (consumer) => openSession(buildTrigger(nats, { stream: "jobs", consumer }));
  await nats.request("$JS.API.STREAM.CREATE.jobs", { name: "jobs" });
  await createConsumer("pack", { ack_policy: "explicit", ack_wait: 3600e9 });
  for (let job = 0; job < 5; job++) await nats.request("jobs", { job });
  const session = openConsumer("pack");
  expect(await session.readInFlight({})).toEqual({ count: 0, progress: 0 });
  for (let job = 0; job < 3; job++) await nats.request("$JS.API.CONSUMER.MSG.NEXT.jobs.pack");
  expect(await session.readInFlight({})).toEqual({ count: 3, progress: 0 });
  for (const [sequence, expected] of [
    [2, { count: 2, progress: 0 }],
    [1, { count: 1, progress: 2 }],
  ]) {
    await nats.request(`$JS.ACK.jobs.pack.1.${sequence}.${sequence}.0.0`);
    await waitUntil(async () => expect(await session.readInFlight({})).toEqual(expected));
  }
  expect((await session.read()).flow).toEqual({ waiting: 2, inFlight: 1, arrivedTotal: 5, completedTotal: 2 });

  await createConsumer("unacknowledged", { ack_policy: "none", deliver_subject: "deliveries" });
  expect(await openConsumer("unacknowledged").readInFlight({})).toEqual({
    unavailable: expect.stringContaining("ack_policy none"),
  });
  expect(await openConsumer("absent").readInFlight({})).toEqual({
    error: expect.stringContaining("no consumer absent"),
  });
});
