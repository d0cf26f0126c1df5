import { defineHttpServiceTrigger } from "../../clients/http-service-trigger.ts";
import type { TriggerDefinition } from "../../definition.ts";
import { checkBrokerValues, getBrokerConnection, selectMetrics } from "./broker.ts";
import { CLIENT_METRICS, parameters } from "./client-parameters.ts";

const MAX_QUEUED_MESSAGES_FACTOR = 100;
/** Two commands, each of which may have several pages. */
const REQUESTS_PER_READ = 4;

export const solaceDirectMessaging: TriggerDefinition = defineHttpServiceTrigger({
  type: "solace-direct-messaging",
  scalerName: "SolaceDMScaler",
  doc: "Scales on the direct messages that a Solace PubSub+ broker sends to a set of clients, read through SEMP v1. Set at least one target; the one that requires the most replicas applies. The trigger is always active, because a direct message without a subscriber is lost.",
  parameters,
  example: {
    metadata: {
      solaceSempBaseURL: "http://pubsubplus.solace.svc:8080",
      messageVpn: "default",
      clientNamePattern: "pricing",
      aggregatedClientTxMsgRateTarget: "600",
    },
    auth: { username: "monitor", password: "PASSWORD" },
  },

  validate(values, validation) {
    const { clientNamePattern, queuedMessagesFactor = 1 } = values;
    checkBrokerValues(CLIENT_METRICS, values, validation);
    if (clientNamePattern?.includes("*"))
      validation.report("error", "clientNamePattern", "clientNamePattern must not contain *: it matches a substring");
    const message = `queuedMessagesFactor (${queuedMessagesFactor}) must be at most ${MAX_QUEUED_MESSAGES_FACTOR}`;
    if (queuedMessagesFactor > MAX_QUEUED_MESSAGES_FACTOR) validation.report("error", "queuedMessagesFactor", message);
  },

  getMetricSpec(values) {
    const [first, second] = selectMetrics(CLIENT_METRICS, values);
    return {
      name: `solace-dm-${values.clientNamePattern}-${first?.suffix}`,
      description: `the traffic to the clients that match ${values.clientNamePattern}`,
      target: first?.target ?? 0,
      unit: second ? "" : (first?.unit ?? ""),
    };
  },

  getConnection: (values, context) => ({
    ...getBrokerConnection(values, context, REQUESTS_PER_READ),
    tls: { unsafeSsl: values.unsafeSSL },
  }),
  createReader: async (values) => (await import("./client-reader.ts")).createClientReader(values),
});
