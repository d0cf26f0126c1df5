import { describe, expect, test } from "bun:test";
import { buildBasicAuthorization } from "../../../engine/net/url.ts";
import { openTrigger, readInFlight, readResult, SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { LOOPBACK } from "../../harness/process/ports.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { getPulsarPort } from "../fixtures/broker-targets.ts";

const adminURL = `http://${LOOPBACK}:${await getPulsarPort()}`;
const buildTrigger = (metadata, auth = {}) => ({
  type: "pulsar",
  metadata: { adminURL, topic: "public/default/jobs", subscription: "workers", ...metadata },
  auth,
});
const STATS = { subscriptions: { workers: { msgBacklog: 7 } } };

describe.concurrent("a Pulsar broker", () => {
  test("a short topic name is in public/default", async () => {
    expect(await readResult(buildTrigger({ topic: "jobs" }))).toMatchObject({ value: 3, includesInFlight: true });
  });

  test("the partitions are summed, and their consumers are merged", async () => {
    const trigger = buildTrigger({ topic: "partitioned", isPartitionedTopic: "true" });
    using reader = openTrigger(trigger);
    const sample = await reader.waitForValue({ value: 5, flow: { waiting: 0, inFlight: 5 } });
    expect(sample.incomplete).toBeUndefined();
    expect(await readInFlight(trigger)).toMatchObject({
      count: 5,
      consumers: [{ address: LOOPBACK, name: "worker-0", count: 5 }],
    });
  });

  test("an exclusive subscription cannot show work in flight", async () => {
    expect(await readInFlight(buildTrigger({ topic: "exclusive" }))).toEqual({
      unavailable: expect.stringContaining("Key_Shared"),
    });
  });

  test.each([{ topic: "absent" }, { subscription: "constructor" }, { topic: "partitioned" }])(
    "%j is not found",
    async (metadata) => {
      expect(await readResult(buildTrigger(metadata))).toMatchObject({ ok: false, code: "not-found" });
    },
  );
});

describe.concurrent("a fake of the admin API", () => {
  test("an omitted partition makes the sample incomplete", async () => {
    const body = { ...STATS, metadata: { partitions: 2 }, partitions: { "jobs-partition-0": STATS } };
    const server = await startFakeServer(() => ({ body }));
    const trigger = buildTrigger({ adminURL: server.url, isPartitionedTopic: "true" });
    const incomplete = expect.stringContaining("1 of 2 partitions");
    expect(await readResult(trigger)).toMatchObject({ value: 7, incomplete });
    expect(await readInFlight(trigger)).toEqual({ error: incomplete });
  });

  test.each([
    ["bearer", { token: SECRET_CANARY }, `Bearer ${SECRET_CANARY}`, "token"],
    ["basic", { username: "a", password: SECRET_CANARY }, buildBasicAuthorization("a", SECRET_CANARY), "basic"],
  ])("%s credentials follow the redirect to the topic's owner", async (authModes, auth, authorization, method) => {
    const owner = await startFakeServer(() => ({ body: STATS }));
    const entry = await startFakeServer(({ url }) => ({
      status: 307,
      headers: { location: owner.url + url.pathname },
    }));
    expect(await readResult(buildTrigger({ adminURL: entry.url, authModes }, auth))).toMatchObject({ value: 7 });
    expect(owner.requests[0].headers).toMatchObject({ authorization, "x-pulsar-auth-method-name": method });
  });

  test("the OAuth settings may be in metadata", async () => {
    const issuer = await startFakeServer(() => ({ body: { access_token: SECRET_CANARY } }));
    const broker = await startFakeServer(() => ({ body: STATS }));
    const oauth = { oauthTokenURI: issuer.url, clientID: "keda", scope: "stats", EndpointParams: "audience=pulsar" };
    const trigger = buildTrigger({ adminURL: broker.url, authModes: "oauth", ...oauth }, { clientSecret: "secret" });
    expect(await readResult(trigger)).toMatchObject({ value: 7 });
    expect(issuer.requests[0].body).toBe("grant_type=client_credentials&scope=stats&audience=pulsar");
    expect(broker.requests[0].headers.authorization).toBe(`Bearer ${SECRET_CANARY}`);
  });
});
