import { describe, expect, test } from "bun:test";
import { generateKeyPairSync } from "node:crypto";
import { QueueClient, QueueSASPermissions } from "@azure/storage-queue";
import * as services from "../../credentials/services.ts";
import { readResult } from "../../harness/assertions/trigger-reader.ts";
import { createCa } from "../../harness/pki.ts";
import { buildRoleArn, EXTERNAL_ID } from "../../servers/fakes/aws-sts.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";

const [mq, azurite, google, datadog, sts] = await Promise.all([
  services.getElasticMq(),
  services.getAzurite(),
  services.getGoogle(),
  services.getDatadog(),
  services.getSts(),
]);
// The conformance cases change the endpoints in this process's environment.
Object.assign(process.env, google.env);
const keys = { awsAccessKeyID: "static", awsSecretAccessKey: "CANARY" };
const buildSqsMetadata = (queueURL, overrides = {}) => ({
  queueURL,
  awsRegion: "eu-west-1",
  awsEndpoint: mq.endpoint,
  ...overrides,
});

const readTrigger = (type, metadata, { auth, ...context } = {}) => readResult({ type, metadata, auth }, context);

async function getError(pending) {
  const result = await pending;
  expect(result.ok).toBe(false);
  return result.error;
}

async function createAzureQueue(name, messages) {
  const queue = new QueueClient(azurite.connection, name);
  await queue.create();
  await Promise.all(Array.from({ length: messages }, () => queue.sendMessage("work")));
  return queue;
}

describe.concurrent("aws-sqs-queue", () => {
  test("counts waiting, in-flight and delayed messages as configured", async () => {
    const url = await mq.send("counts", 5);
    await mq.send("counts", 1, 900);
    await mq.client.receiveMessage({ QueueUrl: url, MaxNumberOfMessages: 2, VisibilityTimeout: 900 });
    const readCount = (overrides) => readTrigger("aws-sqs-queue", buildSqsMetadata(url, overrides), { auth: keys });
    const details = [
      { label: "waiting", value: 3 },
      { label: "in flight", value: 2 },
    ];
    expect(await readCount({})).toMatchObject({ value: 5, details, includesInFlight: true });
    const flow = { waiting: 3, inFlight: 2 };
    expect(await readCount({ scaleOnInFlight: "false" })).toMatchObject({ value: 3, includesInFlight: false, flow });
    expect(await readCount({ scaleOnDelayed: "true" })).toMatchObject({ value: 6 });
  });

  test("a missing queue is an error", async () => {
    const result = readTrigger("aws-sqs-queue", buildSqsMetadata(`${mq.endpoint}/000000000000/absent`), {
      auth: keys,
    });
    expect(await getError(result)).toBe(`${mq.endpoint} has no such queue`);
  });

  test.each([
    ["static", { auth: keys }],
    ["controller", { identity: { provider: "aws" } }],
    ["web", { identity: { provider: "aws" }, auth: { awsRoleArn: buildRoleArn("web") } }],
    [
      "chained",
      { identity: { provider: "aws", externalID: EXTERNAL_ID }, auth: { awsRoleArn: buildRoleArn("chained") } },
    ],
  ])("signs with the %s key", async (accessKey, options) => {
    const Attributes = { ApproximateNumberOfMessages: "1", ApproximateNumberOfMessagesNotVisible: "2" };
    const server = await startFakeServer(() => ({ body: { Attributes } }));
    expect(
      await readTrigger("aws-sqs-queue", buildSqsMetadata("orders", { awsEndpoint: server.url }), options),
    ).toMatchObject({ value: 3 });
    expect(server.requests[0].headers.authorization).toMatch(new RegExp(`Credential=${accessKey}/\\d+/eu-west-1/sqs/`));
  });

  test("a failed web identity request is not reported as a denial", async () => {
    const options = { identity: { provider: "aws" }, auth: { awsRoleArn: buildRoleArn("corrupt") } };
    expect(await readTrigger("aws-sqs-queue", buildSqsMetadata("orders"), options)).toMatchObject({
      code: "invalid-response",
    });
  });

  test.each([
    ["throttled", "rate-limited"],
    ["idp-outage", "unavailable"],
    ["sts-outage", "unavailable"],
  ])("the transient STS error for the role %s is %s, not a denial", async (role, code) => {
    const options = { identity: { provider: "aws" }, auth: { awsRoleArn: buildRoleArn(role) } };
    expect(await readTrigger("aws-sqs-queue", buildSqsMetadata("orders"), options)).toMatchObject({ ok: false, code });
  });

  test("a longer HTTP timeout applies to STS", async () => {
    const metadata = buildSqsMetadata(await mq.send("slow-role", 1));
    const trigger = { type: "aws-sqs-queue", metadata, auth: { awsRoleArn: buildRoleArn("slow") }, timeoutMs: 120_000 };
    expect(await readResult(trigger, { identity: { provider: "aws" } })).toMatchObject({ value: 1 });
  });

  test("a role that does not trust the controller is named, and STS is not called on every read", async () => {
    const options = { identity: { provider: "aws" }, auth: { awsRoleArn: buildRoleArn("foreign") } };
    const errors = await Promise.all(
      [1, 2, 3].map(() => getError(readTrigger("aws-sqs-queue", buildSqsMetadata("orders"), options))),
    );
    expect(new Set(errors)).toEqual(
      new Set([`the controller cannot assume ${buildRoleArn("foreign")} (AccessDenied)`]),
    );
    expect(sts.requests.filter(({ body }) => body.includes("foreign"))).toHaveLength(2);
  });
});

describe.concurrent("azure-queue", () => {
  const readCount = (queueName, connection, overrides = {}) =>
    readTrigger("azure-queue", { queueName, ...overrides }, { auth: { connection } });

  test("counts all messages, or those that are visible below the peek limit", async () => {
    const queue = await createAzureQueue("counts", 40);
    const visibleOnly = { queueLengthStrategy: "visibleonly" };
    await queue.receiveMessages({ numberOfMessages: 5, visibilityTimeout: 900 });
    expect(await readCount("counts", azurite.connection, visibleOnly)).toMatchObject({
      value: 40,
      includesInFlight: true,
    });
    await queue.receiveMessages({ numberOfMessages: 30, visibilityTimeout: 900 });
    expect(await readCount("counts", azurite.connection, visibleOnly)).toMatchObject({
      value: 5,
      includesInFlight: false,
    });
    expect(await readCount("counts", azurite.connection)).toMatchObject({ value: 40, includesInFlight: true });
    await queue.receiveMessages({ numberOfMessages: 5, visibilityTimeout: 900 });
    expect(await readCount("counts", azurite.connection, visibleOnly)).toMatchObject({ value: 0 });
  });

  test("visibleonly does not read the queue's metadata below the peek limit", async () => {
    const body = "<QueueMessagesList><QueueMessage></QueueMessage></QueueMessagesList>";
    const { url } = await startFakeServer((request) =>
      request.url.searchParams.has("comp") ? { status: 403 } : { body },
    );
    const connection = `QueueEndpoint=${url};SharedAccessSignature=sig=CANARY`;
    expect(await readCount("jobs", connection, { queueLengthStrategy: "visibleonly" })).toMatchObject({ value: 1 });
  });

  test("reads with a shared access signature", async () => {
    const queue = await createAzureQueue("signed", 2);
    const expiresOn = new Date(Date.now() + 3_600_000);
    const { search } = new URL(queue.generateSasUrl({ permissions: QueueSASPermissions.parse("r"), expiresOn }));
    const connection = `QueueEndpoint=${azurite.url};SharedAccessSignature=${search.slice(1)}`;
    expect(await readCount("signed", connection)).toMatchObject({ value: 2 });
  });

  test("a missing queue and a wrong key are errors", async () => {
    expect(await getError(readCount("absent", azurite.connection))).toContain("has no queue absent");
    const wrongKeyConnection = azurite.connection.replace(azurite.key, btoa("another key"));
    expect(await getError(readCount("absent", wrongKeyConnection))).toContain("403");
  });
});

describe.concurrent("gcp-pubsub", () => {
  const auth = { GoogleApplicationCredentials: google.key };
  const findRequest = (id) => google.requests.find(({ body }) => body.includes(`'${id}'`));

  test("reads the latest point of a subscription in the key's project", async () => {
    google.metrics.set("latest", 12);
    expect(await readTrigger("gcp-pubsub", { subscriptionName: "latest" }, { auth })).toMatchObject({ value: 12 });
    expect(findRequest("latest").url.pathname).toBe("/v3/projects/shop/timeSeries:query");
    expect(JSON.parse(findRequest("latest").body).query).toBe(
      "fetch pubsub_subscription | metric 'pubsub.googleapis.com/subscription/num_undelivered_messages' | " +
        "filter (resource.project_id == 'shop' && resource.subscription_id == 'latest') | within 120s",
    );
  });

  test("aggregates a topic's distribution in another project", async () => {
    google.metrics.set("sizes", 1.5);
    const metadata = { topicName: "projects/other/topics/sizes", mode: "MessageSizes", aggregation: "percentile95" };
    expect(await readTrigger("gcp-pubsub", metadata, { auth })).toMatchObject({ value: 1.5 });
    expect(JSON.parse(findRequest("sizes").body).query).toBe(
      "fetch pubsub_topic | metric 'pubsub.googleapis.com/topic/message_sizes' | " +
        "filter (resource.project_id == 'other' && resource.topic_id == 'sizes') | within 300s | " +
        "align delta(3m) | every 3m | group_by [], percentile(value, 95)",
    );
  });

  test.each([
    ["after-empty-page", [[], [], [12]], 12],
    ["several-series", [[0, 7]], 7],
    ["several-pages", [[1], [9], [2]], 9],
  ])("reads the highest series of every page: %s", async (subscriptionName, pages, value) => {
    google.metrics.set(subscriptionName, pages);
    expect(await readTrigger("gcp-pubsub", { subscriptionName, valueIfNull: "0" }, { auth })).toMatchObject({ value });
  });

  test("a response that always has a next page is an error", async () => {
    google.metrics.set("endless", { body: { timeSeriesDescriptor: {}, nextPageToken: "next" } });
    const result = readTrigger("gcp-pubsub", { subscriptionName: "endless", valueIfNull: "0" }, { auth });
    expect(await getError(result)).toContain("more than 20 pages");
  });

  test.each([
    ["SubscriptionSize", true],
    ["NumOutstandingMessages", true],
    ["OldestUnackedMessageAge", undefined],
  ])("mode %s has includesInFlight %p", async (mode, expected) => {
    google.metrics.set("in-flight", 3);
    const result = await readTrigger("gcp-pubsub", { subscriptionName: "in-flight", mode }, { auth });
    expect([result.value, result.includesInFlight]).toEqual([3, expected]);
  });

  test("reads as the controller", async () => {
    google.metrics.set("own", 4);
    const result = await readTrigger("gcp-pubsub", { subscriptionName: "own" }, { identity: { provider: "gcp" } });
    expect(result).toMatchObject({ value: 4 });
    expect(findRequest("own").url.pathname).toContain("/platform/");
  });

  test("no data is an error unless valueIfNull is set", async () => {
    expect(await getError(readTrigger("gcp-pubsub", { subscriptionName: "idle" }, { auth }))).toContain("no data");
    const result = await readTrigger("gcp-pubsub", { subscriptionName: "idle", valueIfNull: "0" }, { auth });
    expect(result).toMatchObject({ value: 0, empty: true });
  });

  test.each([
    ["html", "<h1>CANARY</h1>"],
    ["foreign", { message: "CANARY" }],
    ["partial", { timeSeriesDescriptor: {}, partialErrors: [{ code: 14, message: "CANARY" }] }],
    ["distribution", { timeSeriesData: [{ pointData: [{ values: [{ distributionValue: {} }] }] }] }],
  ])("a %s response is not treated as no data", async (subscriptionName, body) => {
    google.metrics.set(subscriptionName, { body });
    const error = await getError(readTrigger("gcp-pubsub", { subscriptionName, valueIfNull: "0" }, { auth }));
    expect(error).not.toContain("CANARY");
  });

  test("propagates Retry-After, and reports an invalid key", async () => {
    google.metrics.set("busy", { status: 429, headers: { "retry-after": "40" } });
    expect(await readTrigger("gcp-pubsub", { subscriptionName: "busy" }, { auth })).toMatchObject({
      retryAfterMs: 40_000,
    });
    const withKey = (private_key) => {
      const GoogleApplicationCredentials = JSON.stringify({ ...JSON.parse(google.key), private_key });
      return getError(
        readTrigger("gcp-pubsub", { subscriptionName: "busy" }, { auth: { GoogleApplicationCredentials } }),
      );
    };
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    expect(await withKey(privateKey.export({ type: "pkcs8", format: "pem" }))).toContain("401");
    expect(await withKey("CANARY")).toBe("private_key in the service account key is not an RSA key in PEM");
  });
});

describe.concurrent("datadog", () => {
  function buildQuery(response, overrides = {}) {
    const text = `sum:m${datadog.queries.size}{a:b&c}`;
    datadog.queries.set(text, response);
    return readTrigger("datadog", { query: text, queryValue: "5", ...overrides }, { auth: datadog.auth });
  }

  test.each([
    [[[1, 2, 3, null]], {}, 3],
    [[[1, 2, 3, null]], { lastAvailablePointOffset: "1" }, 2],
    [[[2], [6]], { queryAggregator: "max" }, 6],
    [[[2], [6]], { queryAggregator: "average" }, 4],
    [[], { metricUnavailableValue: "7" }, 7],
    [{ status: 422 }, { metricUnavailableValue: "7" }, 7],
    [{ body: { status: "ok", series: [{ metric: "jobs" }] } }, { metricUnavailableValue: "7" }, 7],
    [[[null], [60]], { queryAggregator: "max", metricUnavailableValue: "0" }, 60],
  ])("%j with %j reads %d", async (response, overrides, value) => {
    expect(await buildQuery(response, overrides)).toMatchObject({ ok: true, value });
  });

  test.each([
    [[], {}, "no data"],
    [[[null]], {}, "no data"],
    [[[1]], { lastAvailablePointOffset: "1" }, "too few points"],
    [[[900, 950]], { lastAvailablePointOffset: "2", metricUnavailableValue: "0" }, "too few points"],
    [[[null], [60]], { queryAggregator: "max" }, "no data"],
    [[[2], [6]], {}, "2 series"],
    [{ body: { status: "error", error: "bad" } }, { metricUnavailableValue: "0" }, "rejected the query"],
    [{ status: 500 }, { metricUnavailableValue: "0" }, "500"],
  ])("%j with %j is an error", async (response, overrides, error) => {
    expect(await getError(buildQuery(response, overrides))).toContain(error);
  });

  test("metricUnavailableValue is a lower bound for a series with data, and exact for one without", async () => {
    const metadata = { lastAvailablePointOffset: "1", metricUnavailableValue: "0" };
    expect(await buildQuery([[900, null, 950]], metadata)).toMatchObject({ value: 0, incomplete: expect.any(String) });
    const idle = await buildQuery([[null, null]], metadata);
    expect([idle.value, idle.incomplete]).toEqual([0, undefined]);
  });

  test("requests the window from age and timeWindowOffset", async () => {
    await buildQuery([[1]], { age: "777", timeWindowOffset: "86400" });
    const windows = datadog.requests.map(({ url }) => ["from", "to"].map((end) => Number(url.searchParams.get(end))));
    const [, to] = windows.find(([from, to]) => to - from === 777);
    expect(to).toBeLessThanOrEqual(Date.now() / 1000 - 86_400);
  });

  test("propagates when the rate limit resets", async () => {
    const result = await buildQuery({ status: 429, headers: { "x-ratelimit-reset": "25" } });
    expect(result).toMatchObject({ ok: false, retryAfterMs: 25_000 });
  });

  test("reads a DatadogMetric from the Cluster Agent, whose certificate is checked by default", async () => {
    const agent = await startFakeServer(
      () => ({ body: { items: [{ value: "2500m" }] } }),
      await (await createCa()).issueServer(),
    );
    const metadata = {
      useClusterAgentProxy: "true",
      datadogMetricName: "hits",
      datadogMetricNamespace: "shop",
      targetValue: "1",
    };
    const loopback = {
      datadogMetricsService: "127.0",
      datadogNamespace: "0.1",
      datadogMetricsServicePort: `${agent.port}`,
    };
    const auth = { ...loopback, authMode: "bearer", token: "agent-token" };
    expect(await getError(readTrigger("datadog", metadata, { auth }))).toContain("unknown authority");
    expect(await readTrigger("datadog", metadata, { auth: { ...auth, unsafeSsl: "true" } })).toMatchObject({
      value: 2.5,
    });
    expect(agent.requests).toMatchObject([{ headers: { authorization: "Bearer agent-token" } }]);
    expect(agent.requests[0].url.pathname).toEndWith("/v1beta1/namespaces/shop/datadogmetric@shop:hits");
  });
});

// The conformance test covers outages and the other malformed responses.
test("an empty JSON object is an invalid response", async () => {
  const { url } = await startFakeServer(() => ({ body: {} }));
  const connection = azurite.connection.replace(azurite.url, `${url}/${azurite.account}`);
  const results = await Promise.all([
    readResult({ type: "aws-sqs-queue", metadata: buildSqsMetadata("jobs", { awsEndpoint: url }), auth: keys }),
    readResult({ type: "azure-queue", metadata: { queueName: "jobs" }, auth: { connection } }),
    readResult({
      type: "datadog",
      metadata: { query: "jobs{*}", queryValue: "1" },
      auth: { ...datadog.auth, datadogSite: url },
    }),
  ]);
  expect(results).toMatchObject(Array(3).fill({ ok: false, code: "invalid-response" }));
});
