// Each trigger scales a workload, through admission and the controller, from the executable and then on Deno.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { RUNTIMES } from "../../harness/assertions/scaling.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import {
  buildQuickScaleDown,
  buildScaledObject,
  buildSecretAuthentication,
  buildWorkload,
} from "../../harness/cluster/objects.ts";
import { startTestEnvironment } from "../../harness/environment.ts";
import { startApi } from "../fixtures/api-server.ts";
import * as servers from "../fixtures/servers.ts";

const { PASSWORD: password, SENTINEL_PASSWORD: sentinelPassword, SQL_PASSWORD } = servers;
const sizes = new Map();
const [environment, redis, cluster, sentinel, postgresql, mysql, nats, scaler, api] = await Promise.all([
  startTestEnvironment(),
  servers.getRedis(),
  servers.getRedisCluster(),
  servers.getSentinel(),
  servers.getPostgresql(),
  servers.getMysql(),
  servers.getNats(),
  servers.getScaler(),
  startApi(({ url }, response) => response.end(JSON.stringify({ size: sizes.get(url.slice(1)) }))),
]);

afterAll(() => environment.stop());

const topologies = [
  ["redis", redis, { address: redis.address }],
  ["redis-cluster", cluster[0], { addresses: cluster[1].address }],
  ["redis-sentinel", redis, { addresses: sentinel.address, sentinelMaster: "main" }],
];
const createRedisSetter = (server, key, add) => (size) =>
  server.cli("EVAL", `redis.call('DEL', KEYS[1]) for _ = 1, ${size} do redis.call(${add}) end`, 1, key);
const createTableSetter = (server, table, name) => (size) =>
  server.runSql(
    `BEGIN; DELETE FROM ${table} WHERE name = '${name}'; INSERT INTO ${table} VALUES ('${name}', ${size}); COMMIT`,
  );
const buildQuery = (name) => `SELECT size FROM backlog WHERE name = '${name}'`;
const buildExternal = (ns) => ({
  metadata: { scalerAddress: scaler.address },
  set: (size) => scaler.scripts.set(ns.name, { active: size > 0, metrics: { jobs: { target: 2, values: [size] } } }),
});

/** By type: a trigger with a target of 2, and a setter for its metric value. */
const triggers = {
  ...Object.fromEntries(
    topologies.flatMap(([type, server, location]) => [
      [
        type,
        ({ name }) => ({
          metadata: { ...location, listName: name, listLength: "2" },
          auth: { password, sentinelPassword },
          set: createRedisSetter(server, name, "'RPUSH', KEYS[1], 'a'"),
        }),
      ],
      [
        `${type}-streams`,
        ({ name }) => ({
          metadata: { ...location, stream: name, consumerGroup: "g", lagCount: "2" },
          auth: { password, sentinelPassword },
          set: createRedisSetter(server, name, "'XADD', KEYS[1], '*', 'a', 'b'"),
        }),
      ],
    ]),
  ),
  postgresql: ({ name }) => ({
    metadata: { query: buildQuery(name), targetQueryValue: "2" },
    auth: { connection: `postgres://app:${encodeURIComponent(SQL_PASSWORD)}@127.0.0.1:${postgresql.port}/postgres` },
    set: createTableSetter(postgresql, "backlog", name),
  }),
  mysql: ({ name }) => ({
    metadata: { query: buildQuery(name), queryValue: "2" },
    auth: { connectionString: `app:${SQL_PASSWORD}@tcp(127.0.0.1:${mysql.port})/shop` },
    set: createTableSetter(mysql, "shop.backlog", name),
  }),
  external: buildExternal,
  "external-push": buildExternal,
  "metrics-api": ({ name }) => ({
    metadata: { url: `${api.url}/${name}`, valueLocation: "size", targetValue: "2" },
    set: (size) => sizes.set(name, size),
  }),
  "kubernetes-workload": (ns) => ({
    metadata: { podSelector: "app in (counted)", value: "2" },
    set: (replicas) => ns.apply(buildWorkload("counted", { replicas })),
  }),
  "nats-jetstream": ({ name }) => ({
    metadata: {
      natsServerMonitoringEndpoint: nats.monitoring,
      account: "$G",
      stream: name,
      consumer: "c",
      lagThreshold: "2",
    },
    async set(size) {
      const config = { durable_name: "c", ack_policy: "explicit" };
      await nats.request(`$JS.API.STREAM.CREATE.${name}`, { name });
      await nats.request(`$JS.API.CONSUMER.DURABLE.CREATE.${name}.c`, { stream_name: name, config });
      await nats.request(`$JS.API.STREAM.PURGE.${name}`);
      for (let sent = 0; sent < size; sent++) await nats.request(name);
    },
  }),
};

async function deployWorkload(ns, type, { metadata, auth }, spec = {}) {
  const trigger = { type, metadata, authenticationRef: auth && { name: "login" } };
  const object = buildScaledObject(ns.name, {
    ...buildQuickScaleDown(),
    pollingInterval: 1,
    triggers: [trigger],
    ...spec,
  });
  await ns.apply(buildWorkload(ns.name), auth ? buildSecretAuthentication("login", auth) : [], object);
}

describe.each(RUNTIMES)("on %s", (runtime) => {
  beforeAll(async () => {
    environment.kedaTs = await environment.kedaTs.restart({ runtime });
  });

  test.concurrent.each(Object.keys(triggers))("%s scales from zero and back", async (type) => {
    const ns = await environment.createNamespace(type);
    const source = triggers[type](ns);
    await source.set(5);
    await deployWorkload(ns, type, source);
    await ns.waitForReplicas(ns.name, 3);
    await source.set(0);
    await ns.waitForReplicas(ns.name, 0);
    await ns.delete("ScaledObject", ns.name);
    expect(environment.kedaTs.readOutput()).not.toContain("CANARY");
  });

  test.concurrent("a push activates a workload that is polled once an hour", async () => {
    const ns = await environment.createNamespace("push");
    const source = buildExternal(ns);
    source.set(0);
    await deployWorkload(ns, "external-push", source, { pollingInterval: 3600 });
    await ns.waitForCondition(ns.name, "Active", "False");
    const stream = await waitUntil(() => scaler.streams(ns.name)[0] ?? false);
    source.set(2);
    stream.push(true);
    await ns.waitForReplicas(ns.name, 1);
    await ns.delete("ScaledObject", ns.name);
    await waitUntil(() => scaler.streams(ns.name).length === 0);
  });
});
