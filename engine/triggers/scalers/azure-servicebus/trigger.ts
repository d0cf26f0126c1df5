import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { resourceName, validateAzureLogin, validatePrivateCloud } from "../../parameters/azure.ts";
import { EXAMPLE_CONNECTION } from "../../parameters/azure-messaging.ts";
import { parameters } from "./parameters.ts";

export const azureServiceBus: TriggerDefinition = defineTrigger({
  type: "azure-servicebus",
  doc: "Scales on the active messages of an Azure Service Bus queue or subscription, which include locked messages. A connection string needs the Manage right, and an identity the Azure Service Bus Data Owner role.",
  scalerName: "azureServiceBusScaler",
  parameters,
  example: { metadata: { queueName: "orders" }, auth: { connection: EXAMPLE_CONNECTION } },
  identities: ["azure-workload"],
  validate({ cloud, namespace }, validation) {
    const { identity, isSet, report } = validation;
    const other = (["topicName", "subscriptionName"] as const).find(isSet);
    if (isSet("queueName") && other) report("error", other, `queueName and ${other} are mutually exclusive`);
    else if (!isSet("queueName") && !isSet("topicName"))
      report("error", "queueName", "queueName or topicName is required");
    else if (isSet("topicName") && !isSet("subscriptionName"))
      report("error", "subscriptionName", "topicName requires subscriptionName");
    validateAzureLogin(validation, { withIdentity: ["namespace"], withoutIdentity: ["connection"] });
    if (!identity) return;
    validatePrivateCloud(cloud, validation, "endpointSuffix");
    if (namespace && !resourceName.safeParse(namespace).success)
      report("error", "namespace", "namespace must be the name alone, without a domain");
  },
  getMetricSpec({ queueName, topicName, subscriptionName, useRegex }) {
    const kind = queueName ? "queue" : "subscription";
    const entity = `${useRegex ? `${kind} pattern` : kind} ${queueName ?? subscriptionName}`;
    return {
      name: `azure-servicebus-${useRegex ? `${queueName ? "queue" : "topic"}-regex` : (queueName ?? topicName)}`,
      description: queueName ? entity : `${entity} of topic ${topicName}`,
      unit: "messages",
      isBacklog: true,
    };
  },
  createScaler: async (values, context) => (await import("./scaler.ts")).createServiceBusScaler(values, context),
});
