import { escapeQuery } from "../../../net/query-escape.ts";
import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { parameters } from "./parameters.ts";

export const beanstalkd: TriggerDefinition = defineTrigger({
  type: "beanstalkd",
  scalerName: "BeanstalkdScaler",
  doc: "Scales on the ready and reserved jobs of a Beanstalkd tube. A tube that does not exist has no jobs, because the server deletes a tube that is empty and unused.",
  parameters,
  example: { metadata: { server: "beanstalkd.mq.svc:11300", tube: "orders", value: "10" } },
  getMetricSpec: ({ tube }) => ({
    name: `beanstalkd-${escapeQuery(tube)}`,
    description: `tube ${tube}`,
    unit: "jobs",
    isBacklog: true,
    defaultPollIntervalMs: 1000,
    readsPerSecond: 200,
  }),
  createScaler: async (values, context) => (await import("./scaler.ts")).createBeanstalkdScaler(values, context),
});
