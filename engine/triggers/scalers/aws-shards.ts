// The types that scale on the number of a stream's shards, not on its records.
import { z } from "zod";
import { TriggerError } from "../../util/errors.ts";
import { defineAwsTrigger, EXAMPLE_AUTH } from "../clients/aws-trigger.ts";
import { readPages } from "../clients/paging.ts";
import type { TriggerDefinition } from "../definition.ts";
import { awsParameters } from "../parameters/aws.ts";
import { defineTargetParameters, param } from "../parameters/param.ts";
import { integer } from "../parameters/types.ts";

const MAX_PAGES = 100;

const shardParameters = {
  ...defineTargetParameters("shardCount", "activationShardCount", { type: integer, default: "2" }),
  ...awsParameters,
};

const summarySchema = z
  .lazy(() => z.object({ StreamDescriptionSummary: z.object({ OpenShardCount: z.int().nonnegative() }) }))
  .describe("a stream summary");
const tableSchema = z
  .lazy(() => z.object({ Table: z.object({ LatestStreamArn: z.string().optional() }) }))
  .describe("a table description");
const streamSchema = z
  .lazy(() => {
    const shard = z.object({
      SequenceNumberRange: z.object({ EndingSequenceNumber: z.string().nullish() }).optional(),
    });
    const description = z.object({ Shards: z.array(shard), LastEvaluatedShardId: z.string().nullish() });
    return z.object({ StreamDescription: description });
  })
  .describe("a stream description");

export const awsKinesisStream: TriggerDefinition = defineAwsTrigger({
  type: "aws-kinesis-stream",
  doc: "Scales on the open shards of an Amazon Kinesis stream, not on its lag. Requires `kinesis:DescribeStreamSummary`.",
  service: "kinesis",
  parameters: { streamName: param.string("The stream.", { required: true }), ...shardParameters },
  example: { metadata: { streamName: "orders", awsRegion: "eu-west-1" }, auth: EXAMPLE_AUTH },
  getMetricSpec: ({ streamName }) => ({
    name: `aws-kinesis-${streamName}`,
    description: `stream ${streamName}`,
    unit: "shards",
  }),
  async read(callAws, { streamName }) {
    const call = { operation: "DescribeStreamSummary", input: { StreamName: streamName }, resource: "stream" };
    const value = (await callAws("kinesis", call, summarySchema)).StreamDescriptionSummary.OpenShardCount;
    return { value, details: [{ label: "open shards", value }] };
  },
});

export const awsDynamoDbStreams: TriggerDefinition = defineAwsTrigger({
  type: "aws-dynamodb-streams",
  doc: "Scales on the shards of an Amazon DynamoDB table's stream, including closed shards that are still retained. Requires `dynamodb:DescribeTable` and `dynamodb:DescribeStream`.",
  scalerName: "awsDynamoDBStreamsScaler",
  service: "dynamoDbStreams",
  parameters: { tableName: param.string("The table.", { required: true }), ...shardParameters },
  example: { metadata: { tableName: "orders", awsRegion: "eu-west-1" }, auth: EXAMPLE_AUTH },
  getMetricSpec: ({ tableName }) => ({
    name: `aws-dynamodb-streams-${tableName}`,
    description: `the stream of table ${tableName}`,
    unit: "shards",
  }),
  async read(callAws, { tableName }) {
    // The ARN changes whenever the stream is enabled again, so it is not cached.
    const describeTable = { operation: "DescribeTable", input: { TableName: tableName }, resource: "table" };
    const { LatestStreamArn: StreamArn } = (await callAws("dynamoDb", describeTable, tableSchema)).Table;
    if (!StreamArn)
      throw new TriggerError("not-found", `table ${tableName} has no stream`, { remediation: "enable its stream" });
    const { items: shards, incomplete } = await readPages(MAX_PAGES, async (token: string | undefined) => {
      const input = { StreamArn, ExclusiveStartShardId: token };
      const call = { operation: "DescribeStream", input, resource: "stream" };
      const { Shards, LastEvaluatedShardId } = (await callAws("dynamoDbStreams", call, streamSchema)).StreamDescription;
      return { items: Shards, nextToken: LastEvaluatedShardId ?? undefined };
    });
    const closedCount = shards.filter((shard) => shard.SequenceNumberRange?.EndingSequenceNumber).length;
    const details = [
      { label: "open shards", value: shards.length - closedCount },
      { label: "closed shards", value: closedCount },
    ];
    return { value: shards.length, details, incomplete };
  },
});
