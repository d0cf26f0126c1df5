import { formatList } from "../../../util/messages.ts";
import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { validateAzureLogin, validatePrivateCloud } from "../../parameters/azure.ts";
import * as messaging from "../../parameters/azure-messaging.ts";
import * as storage from "../../parameters/azure-storage.ts";
import { parameters } from "./parameters.ts";

const STRATEGIES = ["blobMetadata", "azureFunction", "goSdk", "dapr"];

export const azureEventHub: TriggerDefinition = defineTrigger({
  type: "azure-eventhub",
  doc: "Scales on the events in an Azure event hub after a consumer group's checkpoints in Blob Storage, with at most one replica for each partition.",
  scalerName: "azureEventHubScaler",
  parameters,
  example: {
    metadata: { eventHubName: "orders", checkpointStrategy: "blobMetadata", blobContainer: "checkpoints" },
    auth: { connection: messaging.EXAMPLE_CONNECTION, storageConnection: storage.EXAMPLE_CONNECTION },
  },
  identities: ["azure-workload"],

  getDeprecations({ metadata: { checkpointStrategy, blobContainer } }) {
    if (checkpointStrategy || blobContainer) return [];
    const message =
      "the default checkpointStrategy is deprecated: write checkpointStrategy: azureFunction, or for Functions extension 5 and later, checkpointStrategy: blobMetadata and blobContainer: azure-webjobs-eventhub";
    return [{ key: "checkpointStrategy", message }];
  },

  validate({ checkpointStrategy: strategy, connection, cloud }, validation) {
    const { identity, isSet, isSetOrUnresolved, report } = validation;
    if (strategy && !STRATEGIES.includes(strategy))
      report(
        "warning",
        "checkpointStrategy",
        `checkpointStrategy is ignored unless it is ${formatList(STRATEGIES, "or")}`,
      );
    else if (strategy && strategy !== "azureFunction" && !isSet("blobContainer"))
      report("error", "blobContainer", `checkpointStrategy ${strategy} requires blobContainer`);
    const storageName = isSetOrUnresolved("storageConnection") ? "storageConnection" : "storageAccountName";
    validateAzureLogin(validation, {
      withIdentity: ["eventHubNamespace", "eventHubName", storageName],
      withoutIdentity: ["connection", "storageConnection"],
    });
    if (!identity && connection && !connection.entityPath && !isSetOrUnresolved("eventHubName"))
      report("error", "eventHubName", "eventHubName is required, because connection has no EntityPath");
    if (identity) validatePrivateCloud(cloud, validation, "endpointSuffix");
    if (identity && isSet("storageAccountName")) validatePrivateCloud(cloud, validation, "storageEndpointSuffix");
  },

  getMetricSpec: ({ consumerGroup }) => ({
    name: `azure-eventhub-${consumerGroup}`,
    description: `consumer group ${consumerGroup}`,
    unit: "events",
    isBacklog: true,
    rebalancesOnScale: true,
  }),
  createScaler: async (values, context) => (await import("./scaler.ts")).createEventHubScaler(values, context),
});
