import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { parameters } from "./parameters.ts";

export const liiklus: TriggerDefinition = defineTrigger({
  type: "liiklus",
  doc: "Scales on the lag of a Liiklus consumer group, up to one replica for each partition. Deprecated, because Liiklus is unmaintained.",
  parameters,
  example: { metadata: { address: "liiklus.mq.svc:6565", topic: "orders", group: "workers" } },
  getDeprecations: () => [
    {
      key: "address",
      message: "the liiklus trigger is deprecated, and Liiklus is unmaintained: use a kafka or pulsar trigger",
    },
  ],
  getMetricSpec: ({ topic }) => ({
    name: `liiklus-${topic}`,
    description: `the lag on topic ${topic}`,
    unit: "messages",
    isBacklog: true,
  }),
  createScaler: async (values, context) => (await import("./scaler.ts")).createLiiklusScaler(values, context),
});
