import { escapeQuery } from "../../../net/query-escape.ts";
import { defineTrigger, type MetricSpec, type TriggerDefinition } from "../../definition.ts";
import { getDeprecations } from "./deprecations.ts";
import { getProtocol, getTarget, parameters, type RabbitValues } from "./parameters.ts";
import { validateValues } from "./validate.ts";

const MODE_METRICS: Record<RabbitValues["mode"], { prefix: string; unit: string }> = {
  QueueLength: { prefix: "", unit: "messages" },
  MessageRate: { prefix: "the publish rate of ", unit: "messages/s" },
  DeliverGetRate: { prefix: "the delivery rate of ", unit: "messages/s" },
  PublishedToDeliveredRatio: { prefix: "the ratio of published to delivered in ", unit: "" },
  ExpectedQueueConsumptionTime: { prefix: "the time to drain ", unit: "seconds" },
};

/** RabbitMQ samples rates every 5 s, and listing queues costs it far more than reading one. */
function getPollLimits(values: Partial<RabbitValues>): Pick<MetricSpec, "defaultPollIntervalMs" | "readsPerSecond"> {
  if (values.mode !== "QueueLength" || values.useRegex) return { defaultPollIntervalMs: 5000, readsPerSecond: 10 };
  return { defaultPollIntervalMs: 1000, readsPerSecond: getProtocol(values) === "http" ? 25 : 150 };
}

export const rabbitmq: TriggerDefinition = defineTrigger({
  type: "rabbitmq",
  doc:
    "Scales on the length or the rates of a RabbitMQ queue, over AMQP or the management API. In the ratio and " +
    "consumption-time modes, messages that wait while none is delivered cause one bounded scale-up step, " +
    "after which the replica count is held.",
  scalerName: "rabbitMQScaler",
  example: {
    metadata: { queueName: "orders", mode: "QueueLength", value: "20" },
    auth: { host: "amqp://app:PASSWORD@rabbitmq.shop.svc:5672/" },
  },
  parameters,
  identities: ["azure-workload"],
  rewrittenKeys: ["queueLength"],
  getDeprecations,
  validate: validateValues,

  getMetricSpec(values) {
    const { queueName, mode, useRegex } = values;
    return {
      name: `rabbitmq-${escapeQuery(queueName)}`,
      target: getTarget(values),
      activation: values.activationValue,
      description: `${MODE_METRICS[mode].prefix}${useRegex ? "the set of queues matching" : "queue"} ${queueName}`,
      unit: MODE_METRICS[mode].unit,
      isBacklog: mode === "QueueLength",
      ...getPollLimits(values),
    };
  },

  async createScaler(values, context) {
    return getProtocol(values) === "amqp"
      ? new (await import("./amqp.ts")).AmqpScaler(values, context)
      : (await import("./management.ts")).createManagementScaler(values, context);
  },
});
