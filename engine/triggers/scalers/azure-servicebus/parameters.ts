import type { Values } from "../../definition.ts";
import { messagingParameters } from "../../parameters/azure-messaging.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { integer } from "../../parameters/types.ts";

export const parameters = {
  queueName: param.string("The queue."),
  topicName: param.string("The topic, instead of a queue."),
  subscriptionName: param.string("The topic's subscription."),
  ...defineTargetParameters("messageCount", "activationMessageCount", { type: integer, default: "5" }),
  useRegex: param.boolean("`queueName` or `subscriptionName` is an RE2 pattern for whole names.", { default: "false" }),
  operation: param.enum(["sum", "max", "avg"], "Combines the counts that `useRegex` matches.", { default: "sum" }),
  namespace: param.string("The Service Bus namespace, for pod identity."),
  ...messagingParameters,
};
export type ServiceBusValues = Values<typeof parameters>;
