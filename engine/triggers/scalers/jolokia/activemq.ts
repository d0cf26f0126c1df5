import { defineHttpServiceTrigger } from "../../clients/http-service-trigger.ts";
import type { TriggerDefinition } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import * as queue from "./queue.ts";

const NAME_ESCAPES: Record<string, string> = { "?": "&qe;", "=": "&amp;", "*": "&ast;" };

const dialect: queue.JolokiaDialect = {
  templateKey: "restAPITemplate",
  defaultTemplate:
    "http://{{.ManagementEndpoint}}/api/jolokia/read/org.apache.activemq:type=Broker,brokerName={{.BrokerName}},destinationType=Queue,destinationName={{.DestinationName}}/QueueSize",
  placeholder: /\{\{\s*\.(\w+)\s*\}\}/g,
  nameKeys: ["managementEndpoint", "brokerName", "destinationName"],
  escapeName: (name) => name.replace(/[:,'"?=*]/g, (character) => NAME_ESCAPES[character] ?? "_"),
  attributes: {
    size: "QueueSize",
    inFlight: "InFlightCount",
    arrived: "EnqueueCount",
    completed: "DequeueCount",
    consumers: "ConsumerCount",
  },
};

const credential = { required: true, from: ["auth", "env", "metadata"] } as const;

export const activemq: TriggerDefinition = defineHttpServiceTrigger({
  type: "activemq",
  scalerName: "activeMQScaler",
  doc: "Scales on the size of an ActiveMQ Classic queue, read through Jolokia. The size includes unacknowledged messages.",
  parameters: {
    ...queue.jolokiaParameters,
    destinationName: param.string("The queue."),
    ...defineTargetParameters("targetQueueSize", "activationTargetQueueSize", { default: "10" }),
    restAPITemplate: param.secret(
      "A Jolokia read URL that replaces the default. It may contain `{{.ManagementEndpoint}}`, `{{.BrokerName}}` and `{{.DestinationName}}`.",
      { from: ["metadata"], selectsSource: true },
    ),
    username: param.string("A user of the web console.", credential),
    password: param.secret("The user's password.", credential),
  },
  example: {
    metadata: { managementEndpoint: "activemq.mq.svc:8161", brokerName: "localhost", destinationName: "orders" },
    auth: { username: "monitor", password: "PASSWORD" },
  },
  validate: (values, validation) => queue.checkQueueUrl(dialect, values, validation),
  getMetricSpec: (values) =>
    queue.buildQueueMetric(
      "activemq",
      queue.getTemplateProperty(dialect, values, "destinationName") ?? values.destinationName,
    ),
  getConnection: (values) => queue.getQueueConnection(dialect, values),
  createReader: async (values) => (await import("./reader.ts")).createQueueReader(dialect, values),
});
