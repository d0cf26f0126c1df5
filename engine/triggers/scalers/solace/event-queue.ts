import { defineHttpServiceTrigger } from "../../clients/http-service-trigger.ts";
import type { TriggerDefinition } from "../../definition.ts";
import { checkBrokerValues, getBrokerConnection, selectMetrics } from "./broker.ts";
import { parameters, QUEUE_METRICS } from "./queue-parameters.ts";

export const solaceEventQueue: TriggerDefinition = defineHttpServiceTrigger({
  type: "solace-event-queue",
  scalerName: "SolaceScaler",
  doc: "Scales on a Solace PubSub+ queue, read through SEMP v2 from the broker whose message VPN is up. Set at least one target; the one that requires the most replicas applies. The trigger is active if any of the three figures is above its activation value, even one without a target.",
  parameters,
  example: {
    metadata: {
      solaceSempBaseURL: "http://pubsubplus.solace.svc:8080",
      messageVpn: "default",
      queueName: "orders",
      messageCountTarget: "20",
    },
    auth: { username: "monitor", password: "PASSWORD" },
  },

  validate(values, validation) {
    checkBrokerValues(QUEUE_METRICS, values, validation);
    if (values.activationMessageCountTarget && !values.activationMessageSpoolUsageTarget) {
      const message = "activationMessageCountTarget has no effect while activationMessageSpoolUsageTarget is 0";
      validation.report("warning", "activationMessageCountTarget", `${message}: any message uses spool space`);
    }
  },

  getMetricSpec(values) {
    const [first, second] = selectMetrics(QUEUE_METRICS, values);
    return {
      name: `solace-${values.queueName}-${first?.suffix}`,
      description: `queue ${values.queueName}`,
      target: first?.target ?? 0,
      activation: first ? values[first.activationKey] * first.scale : 0,
      unit: second ? "" : (first?.unit ?? ""),
      isBacklog: !second && first?.key === "messageCountTarget",
      // Solace recommends at most 10 SEMP requests per second, and a read is two.
      defaultPollIntervalMs: 5000,
      readsPerSecond: 2,
    };
  },

  getConnection: (values, context) => getBrokerConnection(values, context, values.solaceSempBaseURL.length + 1),
  createReader: async (values) => (await import("./queue-reader.ts")).createQueueReader(values),
});
