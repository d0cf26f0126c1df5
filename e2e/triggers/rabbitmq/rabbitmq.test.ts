import { describe, expect, test } from "bun:test";
import { createPrivateKey } from "node:crypto";
import { openTrigger, readOnce, SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { sleep, waitUntil } from "../../harness/assertions/wait.ts";
import { startProxy } from "../../harness/proxy.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { startTokenServer } from "../../servers/fakes/token-server.ts";
import {
  buildQueueTrigger,
  ca,
  client,
  createFilledQueue,
  login,
  otherCa,
  rabbit,
  stripCredentials,
} from "./servers.ts";

const { amqpUrl, amqpsUrl, httpUrl, httpsUrl } = rabbit;
const seven = await createFilledQueue("seven", 7);
const blue = await rabbit.createVhost("team/blue");
await blue.declare(seven);
await blue.publish(seven, 2);
const readQueue = (...provided) => readOnce(buildQueueTrigger(...provided));
const openQueue = (...provided) => openTrigger(buildQueueTrigger(...provided));
const getDetails = ({ details }) => Object.fromEntries(details.map(({ label, value }) => [label, value]));

describe.each([
  ["amqp", amqpUrl, amqpsUrl, rabbit.amqpPort],
  ["http", httpUrl, httpsUrl, rabbit.httpPort],
])("over %s", (scheme, url, secureUrl, port) => {
  test.concurrent("the first read after a publish sees it, whatever the queue is called", async () => {
    expect(await readQueue(url, await createFilledQueue(`${scheme} a+b/c?d#e%f é`, 4))).toBe(4);
  });

  test.concurrent("a quorum queue is read like a classic one", async () => {
    using reader = openQueue(url, await createFilledQueue(`${scheme}-quorum`, 6, "quorum"));
    expect(getDetails(await reader.waitForValue(6)).ready).toBe(6);
  });

  test.concurrent("the vhost comes from the path, or from vhostName", async () => {
    const paths = ["", "/", "//", "/%2f", "/team%2Fblue"];
    expect(await Promise.all(paths.map((path) => readQueue(url + path, seven)))).toEqual([7, 7, 7, 7, 2]);
    expect(await readQueue(`${url}/other`, seven, { vhostName: "team/blue" })).toBe(2);
    expect(await readQueue(`${url}/other`, seven)).toContain("vhost other");
  });

  test.concurrent("special characters work as parameters and percent-encoded, and a wrong password is named", async () => {
    const inUrl = `${encodeURIComponent(login.username)}:${encodeURIComponent(login.password)}@`;
    expect(await readQueue(url.replace("guest:guest@", inUrl), seven)).toBe(7);
    expect(await readQueue(url.replace(":guest@", ":overridden@"), seven, {}, login)).toBe(7);
    expect(await readQueue(url.replace(":guest@", `:${SECRET_CANARY}@`), seven)).toMatch(/rejected the login|401/);
  });

  test.concurrent("TLS trusts the given CA and no other, unless unsafeSsl is set", async () => {
    expect(await readQueue(secureUrl, seven, {}, { tls: "enable", ca: ca.cert })).toBe(7);
    expect(await readQueue(secureUrl, seven, {}, { tls: "enable", ca: otherCa.cert })).toContain("unknown authority");
    expect(await readQueue(secureUrl, seven)).toContain("unknown authority");
    expect(await readQueue(secureUrl, seven, { unsafeSsl: "true" })).toBe(7);
    expect(await readQueue(url.replace(":", "s:"), seven)).toMatch(/does not speak TLS|closed the connection/);
  });

  test.concurrent("a missing queue affects no other read and opens no more connections", async () => {
    const proxy = await startProxy(port);
    const late = `${scheme}-late`;
    using missing = openQueue(proxy.route(url), late);
    using present = openQueue(proxy.route(url), seven);
    for (let poll = 0; poll < 100; poll++) {
      const error = `no such queue: ${late} in vhost /`;
      expect(await Promise.all([missing.read(), present.read()])).toMatchObject([{ error }, { value: 7 }]);
    }
    await createFilledQueue(late, 1);
    expect(await missing.read()).toMatchObject({ value: 1 });
    expect(proxy.countTotalConnections()).toBeLessThanOrEqual(scheme === "amqp" ? 1 : 2);
  });
});

test.concurrent("a thousand AMQP triggers share one connection, which closes with the last", async () => {
  const proxy = await startProxy(rabbit.amqpPort);
  const readers = Array.from({ length: 1000 }, (_, index) =>
    openQueue(proxy.route(amqpUrl), index % 50 ? seven : "absent"),
  );
  const outcomes = await Promise.all(readers.map((reader) => reader.read()));
  expect(outcomes.filter(({ value }) => value === 7)).toHaveLength(980);
  expect(proxy.countTotalConnections()).toBe(1);
  for (const reader of readers) reader.close();
  await waitUntil(() => proxy.countOpenConnections() === 0);
});

test("one trigger's short timeout does not close the AMQP connection that others use", async () => {
  const proxy = await startProxy(rabbit.amqpPort, () => Bun.sleepSync(20));
  const trigger = buildQueueTrigger(proxy.route(amqpUrl), seven);
  using healthyReader = openTrigger(trigger);
  using failingReader = openTrigger({ ...trigger, timeoutMs: 5 });
  expect(await readOnce(healthyReader)).toBe(7);
  expect(await readOnce(failingReader)).toContain("did not respond");
  expect(await readOnce(healthyReader)).toBe(7);
  await sleep(2500);
  expect(await readOnce(healthyReader)).toBe(7);
  expect(proxy.countTotalConnections()).toBe(1);
});

test.concurrent("a client certificate logs in over AMQPS, with an encrypted key too", async () => {
  const key = createPrivateKey(client.key).export({
    type: "pkcs8",
    format: "pem",
    cipher: "aes-256-cbc",
    passphrase: SECRET_CANARY,
  });
  const auth = { tls: "enable", ca: ca.cert, cert: client.cert, key, keyPassword: SECRET_CANARY };
  expect(await readQueue(stripCredentials(amqpsUrl), seven, {}, auth)).toBe(7);
  expect(await readQueue(stripCredentials(amqpsUrl), seven, {}, { ...auth, keyPassword: "mistyped" })).toContain(
    "keyPassword",
  );
  const { cert, key: unrelatedKey } = await ca.issueClient("stranger");
  expect(await readQueue(stripCredentials(amqpsUrl), seven, {}, { ...auth, cert, key: unrelatedKey })).toContain(
    "rejected the login",
  );
});

test.concurrent("unacknowledged messages count over HTTP, unless excluded", async () => {
  const queue = await createFilledQueue("held", 5);
  await rabbit.hold(queue, 2);
  using reader = openQueue(httpUrl, queue);
  expect(getDetails(await reader.waitForValue(5))).toEqual({ ready: 3, unacknowledged: 2 });
  expect(await readQueue(httpUrl, queue, { excludeUnacknowledged: "true" })).toBe(3);
  expect(await readQueue(amqpUrl, queue)).toBe(3);
});

test.concurrent("a pattern is read across every page, with each operation", async () => {
  await Promise.all(
    [1, 2, 3, 4, 5].map((count) => createFilledQueue(`tenant-${count}`, count, count > 3 ? "quorum" : "classic")),
  );
  const regex = { useRegex: "true", pageSize: "2" };
  using reader = openQueue(httpUrl, "^tenant-\\d+$", regex);
  expect(getDetails(await reader.waitForValue(15))).toMatchObject({ "matched queues": 5, "queue tenant-5": 5 });
  expect(await readQueue(httpUrl, "^tenant-", { ...regex, operation: "max" })).toBe(5);
  expect(await readQueue(httpUrl, "^tenant-[12]", { ...regex, operation: "avg" })).toBe(1.5);
  expect(await readQueue(httpUrl, "^tenant-", { ...regex, pageSize: "1000" })).toBe(15);
  expect(await readQueue(`${httpUrl}/other`, "^tenant-", regex)).toBe("no such vhost: other");
  using none = openQueue(httpUrl, "^nobody-", regex);
  expect(await none.read()).toMatchObject({ value: 0, empty: true, warning: "no queue matches, treated as 0" });
});

test.concurrent("a queue length states whether it includes unacknowledged messages", async () => {
  using overHttp = openQueue(httpUrl, seven);
  using readyOnly = openQueue(httpUrl, seven, { excludeUnacknowledged: "true" });
  using overAmqp = openQueue(amqpUrl, seven);
  const outcomes = await Promise.all([overHttp, readyOnly, overAmqp].map((reader) => reader.read()));
  expect(outcomes.map(({ includesInFlight }) => includesInFlight)).toEqual([true, false, false]);
});

test.concurrent("a pattern is incomplete after its queue is deleted with messages, and 0 if the queue was empty", async () => {
  await Promise.all([createFilledQueue("deleted-full", 25), createFilledQueue("deleted-empty", 0)]);
  using full = openQueue(httpUrl, "^deleted-full$", { useRegex: "true" });
  using empty = openQueue(httpUrl, "^deleted-empty$", { useRegex: "true" });
  await Promise.all([full.waitForValue(25), empty.waitForValue(({ incomplete }) => !incomplete)]);
  await Promise.all([rabbit.remove("deleted-full"), rabbit.remove("deleted-empty")]);
  expect(await full.read()).toMatchObject({ value: 0, incomplete: expect.stringContaining("deleted-full") });
  expect(await empty.read()).toEqual(expect.not.objectContaining({ incomplete: expect.anything() }));
  await createFilledQueue("deleted-full", 0);
  expect(await full.read()).toEqual(expect.not.objectContaining({ incomplete: expect.anything() }));
});

test.concurrent("a pattern fails without access to the vhost, and needs no monitoring tag to be 0", async () => {
  await rabbit.createVhost("unpopulated");
  expect(await readQueue(`${httpUrl}/unpopulated`, ".*", { useRegex: "true" }, login)).toContain("401");
  expect(await readQueue(httpUrl, "^nobody-", { useRegex: "true" }, login)).toBe(0);
});

test.concurrent("after a controller restart, a pattern with no match is incomplete if its object was active", async () => {
  const readWithStatus = async (status) => {
    const kube = { get: async () => ({ status }) };
    using reader = openTrigger(buildQueueTrigger(httpUrl, "^nobody-", { useRegex: "true" }), { kube });
    const { value, incomplete } = await reader.read();
    return incomplete ? "incomplete" : value;
  };
  expect(await readWithStatus({ conditions: [{ type: "Active", status: "True" }] })).toBe("incomplete");
  expect(await readWithStatus({ lastActiveTime: new Date().toISOString() })).toBe("incomplete");
  expect(await readWithStatus({ lastActiveTime: "2020-01-01T00:00:00Z" })).toBe(0);
  expect(await readWithStatus(undefined)).toBe(0);
});

test.concurrent("the rate modes follow a busy queue, a stalled one and an idle one", async () => {
  const [busy, stalled, idle] = await Promise.all(
    ["busy", "stalled", "idle"].map((name) => createFilledQueue(name, 0)),
  );
  let isRunning = true;
  const traffic = (async () => {
    while (isRunning)
      await Promise.all([
        rabbit.publish(busy, 8).then(() => rabbit.take(busy, 2)),
        rabbit.publish(stalled, 1),
        sleep(250),
      ]);
  })();
  const expectModeValue = async (queue, mode, expected) => {
    using reader = openQueue(httpUrl, queue, { mode });
    return await reader.waitForValue(expected);
  };
  const hasDeliveries = (sample) =>
    getDetails(sample)["delivered per second"] > 0 && getDetails(sample)["published per second"] > 0;
  // The two rates are sampled separately, so their first values may cover different intervals.
  const hasSurplus = (sample) =>
    hasDeliveries(sample) && getDetails(sample)["published per second"] > getDetails(sample)["delivered per second"];
  const [published, delivered, ratio, drain, ...rest] = await Promise.all([
    expectModeValue(busy, "MessageRate", hasDeliveries),
    expectModeValue(busy, "DeliverGetRate", hasDeliveries),
    expectModeValue(busy, "PublishedToDeliveredRatio", hasSurplus),
    expectModeValue(busy, "ExpectedQueueConsumptionTime", hasDeliveries),
    expectModeValue(stalled, "PublishedToDeliveredRatio", ({ value }) => value >= 10),
    expectModeValue(stalled, "ExpectedQueueConsumptionTime", ({ value }) => value >= 10),
    expectModeValue(idle, "ExpectedQueueConsumptionTime", 0),
  ]).finally(() => {
    isRunning = false;
  });
  await traffic;
  expect(published.value).toBe(getDetails(published)["published per second"]);
  expect(delivered.value).toBe(getDetails(delivered)["delivered per second"]);
  expect(ratio.value).toBe(getDetails(ratio)["published per second"] / getDetails(ratio)["delivered per second"]);
  expect(drain.value).toBeGreaterThan(0);
  expect(rest.map(({ activity }) => activity?.active)).toEqual([true, true, undefined]);
  expect([ratio, drain, ...rest].map(({ stalled }) => Boolean(stalled))).toEqual([false, false, true, true, false]);
});

test.concurrent("counts that a listing lacks are never taken as 0", async () => {
  const buildQueue = (name) => ({ name, type: "classic", messages: 4, messages_ready: 4 });
  const uncounted = { name: "c", type: "classic", messages: "", messages_ready: "" };
  const page = { items: [buildQueue("a"), buildQueue("b"), uncounted], page_count: 1 };
  const api = await startFakeServer(({ url }) => ({ body: url.pathname.endsWith("/c") ? uncounted : page }));
  using reader = openQueue(api.url, ".", { useRegex: "true" });
  expect(await reader.read()).toMatchObject({ value: 8, incomplete: "queue c has no statistics" });
  expect(await readQueue(api.url, "c")).toBe("queue c has no statistics");
  expect(await readQueue(api.url, "c", { mode: "MessageRate" })).toBe("queue c has no statistics");
});

test.concurrent("a gateway under a path prefix takes OAuth2 and Azure Workload Identity tokens", async () => {
  const tokens = await startTokenServer({ token: (form) => `for-${form.get("scope")}` });
  Object.assign(process.env, tokens.azureEnv);
  const gateway = await startFakeServer(async ({ url }) => ({
    body: await rabbit.callManagementApi("GET", url.pathname.replace(/^\/proxy/, "") + url.search),
  }));
  const host = `${gateway.url}/proxy/team%2Fblue`;
  const oauth2 = {
    oauthTokenURI: tokens.tokenUrl,
    clientID: tokens.clientId,
    clientSecret: tokens.clientSecret,
    scopes: "read",
  };
  expect(await readQueue(host, seven, {}, oauth2)).toBe(2);
  const azure = buildQueueTrigger(host, seven, {}, { workloadIdentityResource: "broker" });
  expect(await readOnce(azure, { identity: { provider: "azure-workload" } })).toBe(2);
  expect(gateway.requests.map(({ url, headers }) => [url.pathname, headers.authorization])).toEqual([
    ["/proxy/api/queues/team%2Fblue/seven", "Bearer for-read"],
    ["/proxy/api/queues/team%2Fblue/seven", "Bearer for-broker/.default"],
  ]);
});
