import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { resourceName } from "../../parameters/azure.ts";
import * as azure from "../../parameters/azure-storage.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { integer } from "../../parameters/types.ts";

const STRATEGY_DOC = "`visibleonly` excludes hidden messages while fewer than 32, Azure's peek limit, are visible.";

export const azureQueue: TriggerDefinition = defineTrigger({
  type: "azure-queue",
  doc: "Scales on the messages in an Azure Storage queue.",
  parameters: {
    queueName: param.custom(resourceName, "The queue.", { required: true }),
    ...defineTargetParameters("queueLength", "activationQueueLength", { type: integer, default: "5" }),
    queueLengthStrategy: param.enum(["all", "visibleonly"], STRATEGY_DOC, { default: "all" }),
    connection: param.custom(azure.defineConnectionType("queue"), "The storage account's connection string.", {
      from: ["auth", "metadata", "env"],
      secret: true,
    }),
    ...azure.storageAccountParameters,
  },
  example: { metadata: { queueName: "orders" }, auth: { connection: azure.EXAMPLE_CONNECTION } },
  identities: ["azure-workload"],
  validate: (values, context) => azure.validateStorageAccount(values, context),
  getMetricSpec: ({ queueName }) => ({
    name: `azure-queue-${queueName}`,
    description: `queue ${queueName}`,
    unit: "messages",
    isBacklog: true,
  }),
  createScaler: async (values, context) => (await import("./scaler.ts")).createAzureQueueScaler(values, context),
});
