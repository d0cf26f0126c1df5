import { buildConnection, withHeader } from "../../clients/http-auth.ts";
import { defineHttpServiceTrigger } from "../../clients/http-service-trigger.ts";
import type { HttpConnection } from "../../clients/http-session.ts";
import type { TriggerDefinition } from "../../definition.ts";
import { checkFixedMetricType } from "../../parameters/fixed-metric-type.ts";
import { checkHttpAuth } from "../../parameters/http-auth-parameters.ts";
import { getAuthModes, type PulsarValues, parameters } from "./parameters.ts";

/** Pulsar's name of the authentication provider for each mode, in order of precedence. */
const AUTH_METHODS = [
  ["bearer", "token"],
  ["basic", "basic"],
  ["tls", "tls"],
] as const;

function getConnection(values: PulsarValues): HttpConnection {
  const modes = getAuthModes(values);
  const { auth = [], ...connection } = buildConnection(values.adminURL, { ...values, authModes: modes });
  // With OAuth, the client certificate is for the token endpoint, and the broker selects its own provider.
  const method = !modes.includes("oauth") && AUTH_METHODS.find(([mode]) => modes.includes(mode))?.[1];
  return { ...connection, auth: method ? [...auth, withHeader("x-pulsar-auth-method-name", method)] : auth };
}

export const pulsar: TriggerDefinition = defineHttpServiceTrigger({
  type: "pulsar",
  doc: "Scales on the backlog of an Apache Pulsar subscription. The backlog includes unacknowledged and delayed messages, and counts a batch as one. Credentials follow a redirect to the broker that owns the topic.",
  parameters,
  example: {
    metadata: {
      adminURL: "http://pulsar-broker.pulsar.svc:8080",
      topic: "persistent://public/default/orders",
      subscription: "workers",
    },
  },

  getDeprecations({ metadata: { msgBacklog: value } }) {
    const message = "msgBacklog is ignored: to use it as the target, write msgBacklogThreshold:";
    return value === undefined ? [] : [{ key: "msgBacklog", message, value }];
  },

  validate(values, validation) {
    const markUnused: typeof validation.markUnused = (names, reason) => {
      if (values.tls !== "enable" || !names.includes("cert")) validation.markUnused(names, reason);
    };
    checkHttpAuth(values, { ...validation, markUnused });
    checkFixedMetricType(validation, "AverageValue");
  },

  getMetricSpec: ({ topic = "", subscription = "", isPartitionedTopic }) => ({
    name: `pulsar-${topic}-${subscription}`,
    description: subscription ? `subscription ${subscription}` : "the subscription",
    unit: "messages",
    isBacklog: true,
    fixedMetricType: "AverageValue",
    defaultPollIntervalMs: isPartitionedTopic ? 5000 : 2000,
    readsPerSecond: isPartitionedTopic ? 5 : 20,
  }),
  getConnection,
  createReader: async (values) => (await import("./reader.ts")).createPulsarReader(values),
});
