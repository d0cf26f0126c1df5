import type { Values } from "../../definition.ts";
import { resourceName } from "../../parameters/azure.ts";
import * as messaging from "../../parameters/azure-messaging.ts";
import * as storage from "../../parameters/azure-storage.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { integer } from "../../parameters/types.ts";

const STRATEGY_DOC =
  "The checkpoint layout. `blobMetadata`: current Azure SDKs, and Azure Functions from extension 5. `azureFunction`: older Functions. `goSdk`, `dapr`: the legacy Go SDK. Unset: the legacy .NET, Java and Python SDKs, or `azureFunction` without `blobContainer`.";
const from = ["metadata", "env"] as const;

export const parameters = {
  consumerGroup: param.string("The consumer group.", { default: "$Default" }),
  ...defineTargetParameters("unprocessedEventThreshold", "activationUnprocessedEventThreshold", {
    type: integer,
    default: "64",
  }),
  checkpointStrategy: param.string(STRATEGY_DOC),
  blobContainer: param.string("The container of the checkpoints."),
  stalePartitionInfoThreshold: param.number(
    "A checkpoint that is fewer than this many events ahead of its partition has no lag. One further ahead is ignored.",
    { default: "10000" },
  ),
  eventHubName: param.string("The event hub, unless `connection` has `EntityPath`.", { from }),
  eventHubNamespace: param.string("The namespace, for pod identity.", { from }),
  ...messaging.messagingParameters,
  storageConnection: param.custom(storage.defineConnectionType("blob"), "The checkpoints' storage account.", {
    from: ["auth", "env"],
    secret: true,
  }),
  storageAccountName: param.custom(resourceName, "The checkpoints' storage account, for pod identity."),
  storageEndpointSuffix: param.string("For the `Private` cloud: the host name after `ACCOUNT.blob.`."),
};
export type EventHubValues = Values<typeof parameters>;
