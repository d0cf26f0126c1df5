// Finds a topic's nsqd nodes through nsqlookupd, and reads the statistics of each.
import { z } from "zod";
import { parseHost } from "../../../net/host.ts";
import { TriggerError } from "../../../util/errors.ts";
import type { HttpService, ServiceReader } from "../../clients/http-service.ts";
import type { HttpSession } from "../../clients/http-session.ts";
import { getPeerHost, type NodeResults, readNodes } from "../../clients/node-results.ts";
import { sumBy } from "../../clients/reducers.ts";
import type { Consumer } from "../../in-flight.ts";
import { buildNodeUrl, MAX_NODES, type NsqValues } from "./parameters.ts";

const producerSchema = z.object({
  broadcast_address: z.string().transform(parseHost).pipe(z.string()),
  http_port: z.int().min(1).max(65_535),
});
const lookupSchema = z.object({ producers: z.array(producerSchema) }).describe("an nsqlookupd lookup result");
const clientSchema = z.object({
  hostname: z.string().optional(),
  remote_address: z.string(),
  in_flight_count: z.number(),
  finish_count: z.number(),
});
const channelSchema = z.object({
  channel_name: z.string(),
  depth: z.number(),
  in_flight_count: z.number(),
  deferred_count: z.number(),
  message_count: z.number(),
  paused: z.boolean(),
  clients: z.array(clientSchema).nullish(),
});
const topicSchema = z.object({ topic_name: z.string(), depth: z.number(), channels: z.array(channelSchema).nullish() });
const statsSchema = z.object({ topics: z.array(topicSchema).nullable() }).describe("nsqd statistics");

interface NodeStats {
  depth: number;
  channel?: z.infer<typeof channelSchema>;
}

async function lookUpProducers(http: HttpSession, values: NsqValues): Promise<string[]> {
  const response = await http.send({ path: ["lookup"], query: { topic: values.topic } });
  // Any other 404 is from a server that is not nsqlookupd.
  if (response.status === 404 && response.body.includes("TOPIC_NOT_FOUND")) return [];
  const { producers } = http.parseJson(response, lookupSchema, { 404: "use the HTTP port of nsqlookupd, not of nsqd" });
  return producers.map(({ broadcast_address: host, http_port: port }) => buildNodeUrl({ host, port }, values).href);
}

async function readNode(http: HttpSession, values: NsqValues, includesClients: boolean): Promise<NodeStats> {
  const query = { format: "json", topic: values.topic, include_clients: `${includesClients}`, include_mem: "false" };
  const { topics } = http.parseJson(await http.send({ path: ["stats"], query }), statsSchema);
  const topic = topics?.find(({ topic_name }) => topic_name === values.topic);
  const channel = topic?.channels?.find(({ channel_name }) => channel_name === values.channel);
  return { depth: channel?.paused ? 0 : ((channel ?? topic)?.depth ?? 0), channel };
}

async function readCluster(
  service: HttpService,
  values: NsqValues,
  includesClients: boolean,
): Promise<NodeResults<NodeStats>> {
  const lookups = await readNodes(values.nsqLookupdHTTPAddresses, (address) =>
    lookUpProducers(service.openSession(buildNodeUrl(address, values)), values),
  );
  const urls = [...new Set(lookups.results.flat())];
  if (urls.length > MAX_NODES)
    throw new TriggerError("response-too-large", `nsqlookupd lists more than ${MAX_NODES} nodes for the topic`);
  const nodes = await readNodes(urls, (url) => readNode(service.openSession(new URL(url)), values, includesClients));
  return { results: nodes.results, failure: nodes.failure ?? lookups.failure };
}

/** A worker has one connection to each nsqd. */
function listConsumers(nodes: NodeStats[]): Consumer[] {
  const groups = Map.groupBy(
    nodes.flatMap(({ channel }) => channel?.clients ?? []),
    ({ remote_address, hostname }) => `${getPeerHost(remote_address)} ${hostname}`,
  );
  return [...groups].map(([id, clients]) => ({
    id,
    address: getPeerHost(clients[0]?.remote_address),
    name: clients[0]?.hostname,
    count: sumBy(clients, (client) => client.in_flight_count),
    progress: sumBy(clients, (client) => client.finish_count),
  }));
}

export function createNsqReader(values: NsqValues): ServiceReader {
  return {
    async read(service) {
      const { results: nodes, failure } = await readCluster(service, values, false);
      const channels = nodes.flatMap(({ channel }) => channel ?? []);
      const depth = sumBy(nodes, (node) => node.depth);
      const inFlight = sumBy(channels, (channel) => channel.in_flight_count);
      const deferred = sumBy(channels, (channel) => channel.deferred_count);
      const arrivedTotal = sumBy(channels, (channel) => channel.message_count);
      const completedTotal = arrivedTotal - sumBy(channels, (channel) => channel.depth) - inFlight - deferred;
      const pausedCount = channels.filter(({ paused }) => paused).length;
      const pausedWarning = pausedCount > 0 ? `the channel is paused on ${pausedCount} nsqd nodes` : undefined;
      return {
        value: depth,
        includesInFlight: false,
        flow: failure ? undefined : { waiting: depth, inFlight, arrivedTotal, completedTotal },
        incomplete: failure?.message,
        warning: nodes.length === 0 ? "no nsqd has the topic, so its depth is 0" : pausedWarning,
        details: [
          { label: "depth", value: depth },
          { label: "in flight", value: inFlight },
          { label: "deferred", value: deferred },
          { label: "nsqd nodes", value: nodes.length },
        ],
      };
    },

    async readInFlight(service) {
      const { results: nodes, failure } = await readCluster(service, values, true);
      if (failure) throw failure;
      const consumers = listConsumers(nodes);
      return { count: sumBy(consumers, ({ count }) => count), consumers };
    },
  };
}
