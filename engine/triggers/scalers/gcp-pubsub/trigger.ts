import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { EXAMPLE_AUTH, validateGcpAuth } from "../../parameters/gcp.ts";
import { parameters } from "./query.ts";

export const gcpPubSub: TriggerDefinition = defineTrigger({
  type: "gcp-pubsub",
  doc: "Scales on a Google Cloud Pub/Sub metric from Cloud Monitoring, which lags by minutes. Requires the Monitoring Viewer role.",
  scalerName: "pubsubScaler",
  parameters,
  example: {
    metadata: { subscriptionName: "orders" },
    auth: EXAMPLE_AUTH,
  },
  identities: ["gcp"],

  rewrittenKeys: ["subscriptionSize"],
  getDeprecations({ metadata: { subscriptionSize: value, ...others } }) {
    if (value === undefined) return [];
    const message = "subscriptionSize is replaced: write mode: SubscriptionSize and value:";
    const rewrite = { remove: ["subscriptionSize"], set: { mode: "SubscriptionSize", value } };
    return [{ key: "subscriptionSize", message, value, ...(!others.mode && !others.value && { rewrite }) }];
  },

  validate(_, context) {
    const { isSet, isSetOrUnresolved, report } = context;
    if (isSet("subscriptionName") && isSet("topicName"))
      report("error", "topicName", "subscriptionName and topicName are mutually exclusive");
    if (!isSetOrUnresolved("subscriptionName") && !isSetOrUnresolved("topicName"))
      report("error", "subscriptionName", "subscriptionName or topicName is required");
    validateGcpAuth(context);
  },

  getMetricSpec({ subscriptionName, topicName, mode, aggregation }) {
    const name = subscriptionName ?? topicName;
    const isBacklog = mode === "num_undelivered_messages" && !aggregation;
    const resource = name ? `${subscriptionName ? "subscription" : "topic"} ${name.id}` : "Pub/Sub";
    return {
      name: `gcp-ps-${name?.full ?? ""}`,
      description: isBacklog ? resource : `${mode} of ${resource}`,
      unit: isBacklog ? "messages" : "",
      isBacklog,
    };
  },

  createScaler: async (values, context) => (await import("./scaler.ts")).createPubSubScaler(values, context),
});
