import { parseUrl } from "../../../net/url.ts";
import { EXAMPLE_AUTH } from "../../clients/aws-trigger.ts";
import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { awsParameters, validateAwsAuth } from "../../parameters/aws.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { defineParameterType, integer } from "../../parameters/types.ts";

const queue = defineParameterType("a queue name, or a URL such as https://sqs.REGION.amazonaws.com/ID/NAME", (url) => {
  const path = parseUrl(url, ["http", "https"])?.pathname;
  const name = path === undefined ? /^[\w.-]+(\/[\w.-]+)*$/.exec(url)?.[0] : /^\/[^/]*\/([^/]+)$/.exec(path)?.[1];
  return name === undefined ? undefined : { url, name };
});

export const awsSqsQueue: TriggerDefinition = defineTrigger({
  type: "aws-sqs-queue",
  doc: "Scales on the messages in an Amazon SQS queue. Requires `sqs:GetQueueAttributes`.",
  parameters: {
    queueURL: param.custom(queue, "The queue's URL or name.", { from: ["metadata", "env"], required: true }),
    ...defineTargetParameters("queueLength", "activationQueueLength", { type: integer, default: "5" }),
    scaleOnInFlight: param.boolean("Count messages that are received and not yet deleted.", { default: "true" }),
    scaleOnDelayed: param.boolean("Count delayed messages.", { default: "false" }),
    ...awsParameters,
  },
  example: {
    metadata: { queueURL: "https://sqs.eu-west-1.amazonaws.com/123456789012/orders", awsRegion: "eu-west-1" },
    auth: EXAMPLE_AUTH,
  },
  identities: ["aws", "aws-eks"],
  validate(values, validation) {
    validateAwsAuth(values, validation);
    if (values.queueURL?.name.includes("/"))
      validation.report("warning", "queueURL", "SQS may reject a queueURL with no scheme: start it with https://");
  },
  getMetricSpec: ({ queueURL }) => ({
    name: `aws-sqs-${queueURL?.name ?? ""}`,
    description: queueURL ? `queue ${queueURL.name}` : "the queue",
    unit: "messages",
    isBacklog: true,
  }),
  createScaler: async (values, context) => (await import("./scaler.ts")).createSqsScaler(values, context),
});
