import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { parameters } from "./parameters.ts";

export const natsJetStream: TriggerDefinition = defineTrigger({
  type: "nats-jetstream",
  doc: "Scales on the messages that a JetStream consumer has not yet acknowledged, from the server's monitoring port.",
  scalerName: "natsJetStreamScaler",
  parameters,
  example: {
    metadata: { natsServerMonitoringEndpoint: "nats.mq.svc:8222", account: "$G", stream: "orders", consumer: "pack" },
  },

  validate(_, { isSetOrUnresolved, report }) {
    if (isSetOrUnresolved("account") || isSetOrUnresolved("accountID")) return;
    report("error", "account", "account or accountID is required; it is $G on a server with no accounts");
  },

  getMetricSpec: ({ stream, consumer }) => ({
    name: `nats-jetstream-${stream}`,
    description: `consumer ${consumer} of stream ${stream}`,
    unit: "messages",
    isBacklog: true,
    // Each response lists every consumer of the account.
    defaultPollIntervalMs: 2000,
    readsPerSecond: 5,
  }),

  createScaler: async (values, context) => new (await import("./scaler.ts")).JetStreamScaler(values, context),
});
