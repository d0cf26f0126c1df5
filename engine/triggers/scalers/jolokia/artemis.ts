import { defineHttpServiceTrigger } from "../../clients/http-service-trigger.ts";
import type { TriggerDefinition } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { checkTls, tlsParameters } from "../../parameters/tls-parameters.ts";
import * as queue from "./queue.ts";

const dialect: queue.JolokiaDialect = {
  templateKey: "restApiTemplate",
  defaultTemplate:
    'http://<<managementEndpoint>>/console/jolokia/read/org.apache.activemq.artemis:broker="<<brokerName>>",component=addresses,address="<<brokerAddress>>",subcomponent=queues,routing-type="anycast",queue="<<queueName>>"/MessageCount',
  placeholder: /<<(\w+)>>/g,
  nameKeys: ["managementEndpoint", "brokerName", "brokerAddress", "queueName"],
  // An existing escape is kept, because KEDA requires it.
  escapeName: (name) => name.replace(/\\?(["*?])/g, "\\$1"),
  attributes: {
    size: "MessageCount",
    inFlight: "DeliveringCount",
    arrived: "MessagesAdded",
    completed: "MessagesAcknowledged",
    consumers: "ConsumerCount",
  },
};

const credential = { required: true, from: ["auth", "metadata", "env"] } as const;

export const artemisQueue: TriggerDefinition = defineHttpServiceTrigger({
  type: "artemis-queue",
  scalerName: "artemisScaler",
  doc: "Scales on the message count of an ActiveMQ Artemis queue, read through Jolokia. The count includes unacknowledged and scheduled messages. `activationQueueLength` defaults to 0, as KEDA documents it; KEDA 2.20 uses 10.",
  parameters: {
    ...queue.jolokiaParameters,
    brokerAddress: param.string("The address that the queue is bound to."),
    queueName: param.string("The queue. For a multicast queue, set `restApiTemplate`."),
    ...defineTargetParameters("queueLength", "activationQueueLength", { default: "10" }),
    restApiTemplate: param.secret(
      "A Jolokia read URL that replaces the default. It may contain `<<managementEndpoint>>`, `<<brokerName>>`, `<<brokerAddress>>` and `<<queueName>>`.",
      { from: ["metadata"], selectsSource: true },
    ),
    username: param.string("A user of the web console.", credential),
    password: param.secret("The user's password.", credential),
    ...tlsParameters,
  },
  example: {
    metadata: {
      managementEndpoint: "artemis.mq.svc:8161",
      brokerName: "artemis",
      brokerAddress: "orders",
      queueName: "orders",
    },
    auth: { username: "monitor", password: "PASSWORD" },
  },
  validate(values, validation) {
    queue.checkQueueUrl(dialect, values, validation);
    checkTls(validation);
  },
  getMetricSpec: (values) =>
    queue.buildQueueMetric("artemis", queue.getTemplateProperty(dialect, values, "queue") ?? values.queueName),
  getConnection: (values) => ({ ...queue.getQueueConnection(dialect, values), tls: values }),
  createReader: async (values) => (await import("./reader.ts")).createQueueReader(dialect, values),
});
