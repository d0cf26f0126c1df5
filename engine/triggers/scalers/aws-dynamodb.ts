import { z } from "zod";
import { defineAwsTrigger, EXAMPLE_AUTH } from "../clients/aws-trigger.ts";
import { readPages, sumValues } from "../clients/paging.ts";
import type { TriggerDefinition } from "../definition.ts";
import { awsParameters } from "../parameters/aws.ts";
import { defineTargetParameters, param } from "../parameters/param.ts";
import { defineParameterType, integer, type ParameterType } from "../parameters/types.ts";

/** A page covers up to 1 MB of items, and consumes read capacity. */
const MAX_PAGES = 10;

/** As in KEDA, `B` holds plain text, which the API takes in base64. */
const attributeValueSchema: z.ZodType<object> = z.lazy(() =>
  z.union([
    z.object({ S: z.string() }),
    z.object({ N: z.string() }),
    z.object({ BOOL: z.boolean() }),
    z.object({ B: z.string().transform((text) => Buffer.from(text).toString("base64")) }),
    z.object({ L: z.array(attributeValueSchema) }),
    z.object({ M: z.record(z.string(), attributeValueSchema) }),
    z.strictObject({ NULL: z.json().transform(() => true) }),
  ]),
);

const responseSchema = z
  .lazy(() => {
    const count = z.int().nonnegative();
    return z.object({ Count: count, ScannedCount: count.optional(), LastEvaluatedKey: z.looseObject({}).nullish() });
  })
  .describe("an item count");

function defineJsonMapType(example: string, getValueSchema: () => z.ZodType): ParameterType<object> {
  return defineParameterType(`a JSON object such as ${example}`, (input) => {
    try {
      return z.record(z.string(), getValueSchema()).parse(JSON.parse(input));
    } catch {
      return undefined;
    }
  });
}

const namesType = defineJsonMapType('{"#k": "status"}', () => z.string());
const valuesType = defineJsonMapType('{":v": {"S": "pending"}}', () => attributeValueSchema);

export const awsDynamoDb: TriggerDefinition = defineAwsTrigger({
  type: "aws-dynamodb",
  doc: "Scales on the number of items that an Amazon DynamoDB query matches. Requires `dynamodb:Query`. A read covers up to 10 MB of items; beyond that the count is a lower bound.",
  scalerName: "awsDynamoDBScaler",
  service: "dynamoDb",
  parameters: {
    tableName: param.string("The table.", { required: true }),
    indexName: param.string("A secondary index to query."),
    keyConditionExpression: param.string("The key condition, such as `#k = :v`.", { required: true }),
    filterExpression: param.string("A condition on the other attributes."),
    expressionAttributeNames: param.custom(namesType, "The names in the expressions.", { required: true }),
    expressionAttributeValues: param.custom(valuesType, "The values in the expressions.", { required: true }),
    ...defineTargetParameters("targetValue", "activationTargetValue", { type: integer }),
    ...awsParameters,
  },
  example: {
    metadata: {
      tableName: "orders",
      keyConditionExpression: "#k = :v",
      expressionAttributeNames: '{"#k": "status"}',
      expressionAttributeValues: '{":v": {"S": "pending"}}',
      targetValue: "10",
      awsRegion: "eu-west-1",
    },
    auth: EXAMPLE_AUTH,
  },
  getMetricSpec: ({ tableName }) => ({
    name: `aws-dynamodb-${tableName}`,
    description: `the query on table ${tableName}`,
    unit: "items",
  }),
  async read(callAws, values) {
    const query = {
      TableName: values.tableName,
      IndexName: values.indexName,
      KeyConditionExpression: values.keyConditionExpression,
      FilterExpression: values.filterExpression,
      ExpressionAttributeNames: values.expressionAttributeNames,
      ExpressionAttributeValues: values.expressionAttributeValues,
      Select: "COUNT",
    };
    const { items: pages, incomplete } = await readPages(MAX_PAGES, async (ExclusiveStartKey: object | undefined) => {
      const call = { operation: "Query", input: { ...query, ExclusiveStartKey }, resource: "table" };
      const page = await callAws("dynamoDb", call, responseSchema);
      return { items: [page], nextToken: page.LastEvaluatedKey ?? undefined };
    });
    const scannedCount = sumValues(pages.map(({ ScannedCount, Count }) => ScannedCount ?? Count));
    const details = [{ label: "items before the filter", value: scannedCount }];
    return { value: sumValues(pages.map(({ Count }) => Count)), details, incomplete };
  },
});
