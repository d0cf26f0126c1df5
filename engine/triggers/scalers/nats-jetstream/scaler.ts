// In a cluster only a consumer's leader has its lag, so the scaler discovers the leader and caches its address.
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { formatAddress, parseAddress } from "../../../net/address.ts";
import { parseHost } from "../../../net/host.ts";
import { acquireHttp, type HttpClient, type HttpRequest, parseResponse } from "../../../net/http.ts";
import { getEndpoint } from "../../../net/url.ts";
import type { ClientHandle } from "../../../util/client-cache.ts";
import { TriggerError } from "../../../util/errors.ts";
import { RecentWork } from "../../clients/recent-work.ts";
import type { BacklogFlow, MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import type { InFlightUnavailable, InFlightWork } from "../../in-flight.ts";
import type { JetStreamValues } from "./parameters.ts";
import { describeStaleness, raftGroupSchema } from "./replication.ts";

const MAX_NODES = 32;
/** Look-ups start at multiples of this, so that the HTTP client merges those of one account into one /jsz request. */
const LOOKUP_TICK_MS = 250;

const consumerSchema = z.object({
  name: z.string(),
  num_pending: z.number(),
  num_ack_pending: z.number(),
  delivered: z.object({ consumer_seq: z.number() }).nullish(),
  ack_floor: z.object({ consumer_seq: z.number() }).nullish(),
  config: z.object({ ack_policy: z.string().optional() }).nullish(),
  cluster: raftGroupSchema.nullish(),
});
const streamSchema = z.object({
  name: z.string(),
  config: z.object({ num_replicas: z.number().optional() }).nullish(),
  cluster: raftGroupSchema.nullish(),
  consumer_detail: z.array(consumerSchema).nullish(),
});
const accountSchema = z.object({ id: z.string(), name: z.string(), stream_detail: z.array(streamSchema).nullish() });
const jszSchema = z
  .object({
    server_id: z.string(),
    meta_cluster: z.object({ cluster_size: z.number() }).nullish(),
    account_details: z.array(accountSchema).nullish(),
  })
  .describe("JetStream statistics from the NATS monitoring port, usually 8222");
const varzSchema = z.object({
  server_id: z.string(),
  server_name: z.string(),
  connect_urls: z.array(z.string()).nullish(),
  cluster: z.object({ urls: z.array(z.string()).nullish() }).nullish(),
});

type Varz = z.infer<typeof varzSchema>;

interface LeaderReading {
  sample: MetricSample;
  work: InFlightWork | InFlightUnavailable;
}

interface NodeStatus {
  /** Set only by the consumer's leader. */
  reading?: LeaderReading;
  /** How many of the account, stream and consumer the server has: 0 to 3. */
  depth: number;
  varz?: Varz;
}

/** The monitoring addresses of a cluster's nodes: those advertised, else each route's pod under the headless Service. */
export function getNodes(origin: URL, { connect_urls, cluster, server_name }: Varz): URL[] {
  const getHosts = (urls: string[]): string[] => urls.flatMap((url) => parseAddress(url, 4222)?.host ?? []);
  const names = [server_name, ...getHosts(cluster?.urls ?? [])];
  const pods = names.map((name) => `${name.split(".")[0]}.${origin.hostname}`);
  const hosts = connect_urls?.length ? getHosts(connect_urls) : pods.filter(parseHost);
  const port = Number(origin.port) || (origin.protocol === "https:" ? 443 : 80);
  return [...new Set(hosts)]
    .slice(0, MAX_NODES)
    .flatMap((host) => URL.parse(`${origin.protocol}//${formatAddress({ host, port })}`) ?? []);
}

/** The ack floor advances only when the oldest delivered message is acknowledged. */
function getWork({ name, config, num_ack_pending, ack_floor }: z.infer<typeof consumerSchema>): LeaderReading["work"] {
  if (config?.ack_policy !== "none") return { count: num_ack_pending, progress: ack_floor?.consumer_seq };
  return { unavailable: `consumer ${name} has ack_policy none: use explicit, so that NATS tracks messages in flight` };
}

/** The consumer sequence counts deliveries, so it follows a subject filter, and a redelivery counts as a new message. */
function getFlow({ num_pending, num_ack_pending, delivered }: z.infer<typeof consumerSchema>): BacklogFlow {
  const depth = { waiting: num_pending, inFlight: num_ack_pending };
  if (!delivered) return depth;
  const deliveryCount = delivered.consumer_seq;
  return { ...depth, arrivedTotal: deliveryCount + num_pending, completedTotal: deliveryCount - num_ack_pending };
}

export class JetStreamScaler implements Scaler {
  readonly endpoint: string;
  readonly #origin: URL;
  #leader: { origin: URL; handle: ClientHandle<HttpClient> } | undefined;
  readonly #recentWork = new RecentWork();
  #isClosed = false;

  constructor(
    private readonly values: JetStreamValues,
    private readonly context: ScalerContext,
  ) {
    this.#origin = new URL(`${values.useHttps ? "https" : "http"}://${values.natsServerMonitoringEndpoint}`);
    this.endpoint = getEndpoint(this.#origin);
  }

  async read(signal: AbortSignal): Promise<MetricSample> {
    return (await this.#readAndRecord(signal)).sample;
  }

  async readInFlight(signal: AbortSignal): Promise<InFlightWork | InFlightUnavailable> {
    const recent = this.#recentWork.getIfBusy();
    if (recent) return recent;
    await sleep(LOOKUP_TICK_MS - (Date.now() % LOOKUP_TICK_MS));
    const { sample, work } = await this.#readAndRecord(signal);
    if (sample.incomplete) throw new TriggerError("unavailable", sample.incomplete);
    return work;
  }

  close(): void {
    this.#cacheLeader(undefined);
    this.#isClosed = true;
  }

  async #readAndRecord(signal: AbortSignal): Promise<LeaderReading> {
    const reading = await this.#readLeader(signal);
    if ("count" in reading.work && !reading.sample.incomplete) this.#recentWork.record(reading.work);
    return reading;
  }

  async #readLeader(signal: AbortSignal): Promise<LeaderReading> {
    const origin = this.#origin;
    if (this.#leader && this.#leader.origin !== origin) {
      const status = await this.#queryNode(this.#leader.origin, signal).catch(() => undefined);
      if (status?.reading) return status.reading;
      this.#cacheLeader(undefined);
    }
    const first = await this.#queryNode(origin, signal);
    if (first.reading) return first.reading;
    if (!first.varz) throw this.#createNotFoundError(first.depth);
    // Concurrently, so that an unreachable node cannot use up the timeout.
    const abort = new AbortController();
    const nodeSignal = AbortSignal.any([signal, abort.signal]);
    const queries = getNodes(origin, first.varz).map((node) => this.#queryNode(node, nodeSignal));
    try {
      return await Promise.any(queries.map(async (query) => (await query).reading ?? Promise.reject()));
    } catch {
      const statuses = await Promise.all(queries.map((query) => query.catch(() => undefined)));
      const depth = Math.max(first.depth, ...statuses.map((status) => status?.depth ?? 3));
      throw this.#createNotFoundError(depth);
    } finally {
      abort.abort();
    }
  }

  #acquire(origin: URL): ClientHandle<HttpClient> {
    return acquireHttp(origin, { ca: this.values.ca }, this.context);
  }

  #cacheLeader(origin: URL | undefined): void {
    if (this.#isClosed || this.#leader?.origin === origin) return;
    const previous = this.#leader;
    this.#leader = origin && { origin, handle: this.#acquire(origin) };
    previous?.handle.release();
  }

  async #queryNode(origin: URL, signal: AbortSignal): Promise<NodeStatus> {
    const { value: client, release } = this.#acquire(origin);
    const fetchJson = async <T>(request: HttpRequest, schema: z.ZodType<T>): Promise<T> =>
      parseResponse(client.endpoint, await client.send(request, signal), schema);
    try {
      const expected = this.values;
      const acc = expected.accountID ?? expected.account;
      const query = { acc, consumers: "true", config: "true" };
      const jsz = await fetchJson({ url: origin, path: ["jsz"], query }, jszSchema);
      const account = jsz.account_details?.find(({ id, name }) => id === acc || name === acc);
      const stream = account?.stream_detail?.find(({ name }) => name === expected.stream);
      const consumer = stream?.consumer_detail?.find(({ name }) => name === expected.consumer);
      const depth = [account, stream, consumer].filter(Boolean).length;
      const varz = jsz.meta_cluster ? await fetchJson({ url: origin, path: ["varz"] }, varzSchema) : undefined;
      // Behind a load balancer, the two responses may come from different servers.
      const isLeader = !varz || (varz.server_id === jsz.server_id && varz.server_name === consumer?.cluster?.leader);
      if (!stream || !consumer || !isLeader) return { depth, varz };
      const staleness = describeStaleness(stream, consumer, varz?.server_name);
      this.#cacheLeader(staleness ? undefined : origin);
      const details = [
        { label: "undelivered", value: consumer.num_pending },
        { label: "awaiting acknowledgement", value: consumer.num_ack_pending },
        { label: "read from", value: client.endpoint },
      ];
      const value = consumer.num_pending + consumer.num_ack_pending;
      const incomplete = staleness && `NATS at ${client.endpoint} ${staleness}`;
      const sample = { value, flow: getFlow(consumer), details, incomplete, includesInFlight: true };
      return { depth, reading: { sample, work: getWork(consumer) } };
    } finally {
      release();
    }
  }

  #createNotFoundError(depth: number): TriggerError {
    const { stream, consumer } = this.values;
    const [description, remediation] = [
      ["no such account with JetStream", "check account; it is $G on a server with no accounts"],
      [`no stream ${stream}`, "check stream and account"],
      [`no consumer ${consumer} of stream ${stream}`, "create it as a durable consumer, which outlives its clients"],
    ][depth] ?? [
      `no leader of consumer ${consumer} that can be reached`,
      "check the cluster, and that the address is a headless Service or the nodes advertise theirs",
    ];
    return new TriggerError(depth < 3 ? "not-found" : "unavailable", `${this.endpoint} has ${description}`, {
      remediation,
    });
  }
}
