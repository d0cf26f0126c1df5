import { defineHttpServiceTrigger } from "../../clients/http-service-trigger.ts";
import type { TriggerDefinition } from "../../definition.ts";
import { buildNodeUrl, MAX_NODES, parameters } from "./parameters.ts";

/** A read has two sequential phases, each of which may wait for one request timeout. */
const READ_TIMEOUT_FACTOR = 2.5;

export const nsq: TriggerDefinition = defineHttpServiceTrigger({
  type: "nsq",
  doc: "Scales on the depth of an NSQ channel, summed over every nsqd that nsqlookupd lists for the topic. Where the channel does not exist yet, the topic's depth is used. A paused channel counts as 0. While a node is down, the sum can raise the replica count and never lowers it.",
  parameters,
  example: { metadata: { nsqLookupdHTTPAddresses: "nsqlookupd.nsq.svc:4161", topic: "orders", channel: "workers" } },

  validate({ nsqLookupdHTTPAddresses: addresses = [] }, { report }) {
    if (addresses.length > MAX_NODES)
      report("error", "nsqLookupdHTTPAddresses", `nsqLookupdHTTPAddresses has more than ${MAX_NODES} addresses`);
  },

  getMetricSpec: ({ topic = "", channel = "" }) => ({
    name: `nsq-${topic}-${channel}`,
    description: channel ? `channel ${channel}` : "the channel",
    unit: "messages",
    isBacklog: true,
    defaultPollIntervalMs: 2000,
    readsPerSecond: 10,
  }),

  getConnection: (values, { timeoutMs }) => ({
    url: buildNodeUrl(values.nsqLookupdHTTPAddresses[0] as string, values),
    tls: { unsafeSsl: values.unsafeSsl },
    requestTimeoutMs: timeoutMs,
    timeoutMs: timeoutMs * READ_TIMEOUT_FACTOR,
  }),
  createReader: async (values) => (await import("./reader.ts")).createNsqReader(values),
});
