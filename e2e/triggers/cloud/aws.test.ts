import { describe, expect, test } from "bun:test";
import { readResult } from "../../harness/assertions/trigger-reader.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { MOTO_REGION } from "../../servers/moto.ts";
import * as servers from "../fixtures/cloud-servers.ts";

const [moto] = await Promise.all([servers.getMoto(), servers.getSts()]);
const auth = { awsAccessKeyID: "static", awsSecretAccessKey: "CANARY" };

const readTrigger = (type, metadata, awsEndpoint = moto.endpoint, context = {}) =>
  readResult(
    { type, metadata: { ...metadata, awsRegion: MOTO_REGION, awsEndpoint }, auth },
    { timeoutMs: 120_000, ...context },
  );

/** Responds with each of `bodies` in turn, and then repeats the last. */
async function startSequence(...bodies) {
  const server = await startFakeServer(() => ({ body: bodies[server.requests.length - 1] ?? bodies.at(-1) }));
  return { ...server, getInputs: () => server.requests.map(({ body }) => JSON.parse(body)) };
}

describe.concurrent("aws-cloudwatch", () => {
  const readMetric = (overrides, ...rest) =>
    readTrigger("aws-cloudwatch", { ...servers.CLOUDWATCH_QUERY, metricName: "Absent", ...overrides }, ...rest);
  const buildPage = (Values, StatusCode = "Complete", NextToken = undefined) => ({
    MetricDataResults: [{ Values, StatusCode }],
    NextToken,
  });

  test("reads the statistic of the latest period", async () => {
    await servers.putMetric(moto, "Latest", 100, 2);
    await servers.putMetric(moto, "Latest", 2);
    await servers.putMetric(moto, "Latest", 5);
    expect(await readMetric({ metricName: "Latest" })).toMatchObject({ value: 3.5 });
    expect(await readMetric({ metricName: "Latest", metricStat: "Sum" })).toMatchObject({ value: 7 });
  });

  test("no data is minMetricValue, or an error without ignoreNullValues", async () => {
    expect(await readMetric({ minMetricValue: "2" })).toMatchObject({ value: 2, empty: true });
    expect(await readMetric({ ignoreNullValues: "false" })).toMatchObject({ ok: false, code: "unavailable" });
  });

  test("sends an expression for a window of whole periods, and follows an empty page", async () => {
    const server = await startSequence(buildPage([], "PartialData", "next"), buildPage([9, 1]));
    const overrides = { expression: "SELECT", awsAccountId: "123", metricEndTimeOffset: "86400" };
    expect(await readMetric(overrides, server.url)).toMatchObject({ value: 9 });
    const [{ StartTime, EndTime, MetricDataQueries }, second] = server.getInputs();
    expect(MetricDataQueries).toEqual([{ Id: "q1", AccountId: "123", Expression: "SELECT", Period: 3600 }]);
    expect([EndTime % 3600, EndTime - StartTime, second.NextToken]).toEqual([0, 14_400, "next"]);
    expect(EndTime).toBeLessThanOrEqual(Date.now() / 1000 - 86_400);
  });

  test.each([
    ["Forbidden", "forbidden"],
    ["InternalError", "unavailable"],
    ["PartialData", "unavailable"],
  ])("an empty result with status %s is the error %s", async (status, code) => {
    expect(await readMetric({}, (await startSequence(buildPage([], status))).url)).toMatchObject({ ok: false, code });
  });

  test("signs with the controller's identity", async () => {
    const server = await startSequence(buildPage([1]));
    expect(await readMetric({}, server.url, { identity: { provider: "aws" } })).toMatchObject({ value: 1 });
    expect(server.requests[0].headers.authorization).toMatch(/Credential=controller\/\d+\/eu-west-1\/monitoring\//);
  });
});

describe.concurrent("aws-dynamodb", () => {
  const readCount = (tableName, overrides, endpoint) =>
    readTrigger("aws-dynamodb", { ...servers.PENDING_QUERY, tableName, ...overrides }, endpoint);

  test("counts the items that match the key condition and the filter", async () => {
    const urgent = { tag: { B: btoa("urgent") } };
    await servers.createTable(moto, "filtered", [urgent, urgent, {}, { ...urgent, state: { S: "done" } }]);
    const expressionAttributeValues = '{":state": {"S": "pending"}, ":tag": {"B": "urgent"}}';
    expect(await readCount("filtered", { filterExpression: "tag = :tag", expressionAttributeValues })).toMatchObject({
      value: 2,
    });
  });

  test("adds the pages, and reports a lower bound beyond the page limit", async () => {
    const LastEvaluatedKey = { id: { S: "last" } };
    const twoPages = await startSequence({ Count: 0, LastEvaluatedKey }, { Count: 4 });
    const complete = await readCount("paged", { indexName: "by-state" }, twoPages.url);
    expect([complete.value, complete.incomplete]).toEqual([4, undefined]);
    expect(twoPages.getInputs()[1]).toMatchObject({ ExclusiveStartKey: LastEvaluatedKey, IndexName: "by-state" });
    const endless = await startSequence({ Count: 2, LastEvaluatedKey });
    expect(await readCount("paged", {}, endless.url)).toMatchObject({ value: 20, incomplete: expect.any(String) });
  });

  test.each([
    ["ProvisionedThroughputExceededException", "rate-limited"],
    ["AccessDeniedException", "forbidden"],
    ["UnrecognizedClientException", "unauthenticated"],
    ["ValidationException", "invalid-config"],
  ])("%s is the error %s", async (type, code) => {
    const body = { __type: `com.amazon.coral.service#${type}`, message: "CANARY NotFound" };
    const { url } = await startFakeServer(() => ({ status: 400, body }));
    expect(await readCount("jobs", {}, url)).toMatchObject({ ok: false, code });
  });
});

describe.concurrent("aws-dynamodb-streams", () => {
  test("counts the shards of a table's stream, and fails without a stream", async () => {
    const StreamSpecification = { StreamEnabled: true, StreamViewType: "KEYS_ONLY" };
    await servers.createTable(moto, "streamed", [], { StreamSpecification });
    await servers.createTable(moto, "plain", []);
    expect(await readTrigger("aws-dynamodb-streams", { tableName: "streamed" })).toMatchObject({ value: 1 });
    expect(await readTrigger("aws-dynamodb-streams", { tableName: "plain" })).toMatchObject({
      error: "table plain has no stream",
    });
  });

  test("counts the open and closed shards of every page", async () => {
    const closed = { SequenceNumberRange: { EndingSequenceNumber: "9" } };
    const lastShardId = servers.buildShardId(1);
    const server = await startSequence(
      { Table: { LatestStreamArn: servers.STREAM_ARN } },
      { StreamDescription: { Shards: [closed, {}], LastEvaluatedShardId: lastShardId } },
      { StreamDescription: { Shards: [{}] } },
    );
    const result = await readTrigger("aws-dynamodb-streams", { tableName: "paged" }, server.url);
    expect(result).toMatchObject({ value: 3, details: [{ value: 2 }, { value: 1 }] });
    expect(server.getInputs()[2]).toEqual({ StreamArn: servers.STREAM_ARN, ExclusiveStartShardId: lastShardId });
  });
});

test.concurrent.each([
  ["aws-dynamodb", { ...servers.PENDING_QUERY, tableName: "absent" }, "table"],
  ["aws-dynamodb-streams", { tableName: "absent" }, "table"],
  ["aws-kinesis-stream", { streamName: "absent" }, "stream"],
])("%s reports a missing resource", async (type, metadata, resource) => {
  expect(await readTrigger(type, metadata)).toMatchObject({ error: `${moto.endpoint} has no such ${resource}` });
});
