// Requests to RabbitMQ's management API, and the schemas of its responses.
import { z } from "zod";
import { createStatusError, type HttpClient, type HttpResponse, parseJsonResponse } from "../../../net/http.ts";
import { buildBasicAuthorization } from "../../../net/url.ts";
import { TriggerError } from "../../../util/errors.ts";
import { ExpiringCache } from "../../../util/expiring-cache.ts";
import { getAzureAuthorization, getOauth2Authorization } from "../../clients/authenticated-http.ts";
import type { ScalerContext } from "../../definition.ts";
import { createQueueNotFoundError, getLogin, getManagementAddress, getTls } from "./address.ts";
import { type ChannelIndex, channelSchema, indexChannels, subscriptionSchema } from "./channels.ts";
import type { RabbitValues } from "./parameters.ts";

/** The largest page_size that RabbitMQ accepts. */
const MAX_PAGE_SIZE = 500;
const OVERVIEW_TTL_MS = 60_000;
/** How long the triggers on one vhost share a listing. */
const LISTING_TTL_MS = 1000;

const COUNT_COLUMNS = "name,type,state,messages,messages_ready";
/** The statistics database: 5 to 10 s old, equal on every node, and its listing includes queues that are down. */
const STATISTICS_QUERY = { columns: `${COUNT_COLUMNS},consumers,messages_details,message_stats` };
/**
 * Bypasses the statistics database. The counts are current for a classic queue only: for one quorum queue they are
 * node-local (0 on a follower), and a stream has none. This listing omits queues that are down or slow to respond.
 */
const TOTALS_QUERY = { columns: COUNT_COLUMNS, disable_stats: "true", enable_queue_totals: "true" };

const CHANNELS_QUERY = {
  columns:
    "name,connection_details.peer_host,consumer_count,messages_unacknowledged,message_stats.ack,message_stats.get",
};
const SUBSCRIPTIONS_QUERY = {
  columns: "queue.name,channel_details.name,channel_details.peer_host,active,ack_required",
};

// A queue that is down has its counts omitted, or given as "".
const countSchema = z.number().nonnegative().optional().catch(undefined);
const textSchema = z.string().optional().catch(undefined);
const rateSchema = z.object({ rate: z.number() }).optional();
const queueSchema = z.object({
  name: z.string(),
  type: textSchema,
  state: textSchema,
  messages: countSchema,
  messages_ready: countSchema,
  consumers: countSchema,
  messages_details: rateSchema.catch(undefined),
  message_stats: z
    .object({
      publish_details: rateSchema,
      deliver_get_details: rateSchema,
      publish: countSchema,
      ack: countSchema,
      get: countSchema,
      deliver_no_ack: countSchema,
      get_no_ack: countSchema,
    })
    .optional(),
});
const queueListSchema = z.array(queueSchema);
const pageSchema = z.object({ items: queueListSchema, page_count: z.number(), total_count: countSchema });
const overviewSchema = z.object({ disable_stats: z.boolean().optional(), rates_mode: textSchema });
const nodesSchema = z.array(z.object({ name: z.string(), running: z.boolean(), uptime: countSchema }));

export type Queue = z.infer<typeof queueSchema>;
export type Overview = z.infer<typeof overviewSchema>;
/** `uptime` is in milliseconds. */
export type BrokerNode = z.infer<typeof nodesSchema>[number];
/** `name` is a substring unless `isRegex` is set. */
export type QueueFilter = { name: string; isRegex: boolean };
type QueryParameters = Record<string, string>;

export interface QueueListing {
  queues: Queue[];
  /** All queues of the vhost, whether or not they match the filter. */
  vhostQueueCount: number | undefined;
}

const listings = new ExpiringCache<unknown>();

export class ManagementApi {
  readonly #address: ReturnType<typeof getManagementAddress>;
  #overview: { value: Overview; expiresAt: number } | undefined;
  #isNodeListDenied = false;

  constructor(
    private readonly client: HttpClient,
    private readonly values: RabbitValues,
    private readonly context: ScalerContext,
  ) {
    this.#address = getManagementAddress(values);
  }

  async getQueueStatistics(name: string, signal: AbortSignal): Promise<Queue> {
    return this.#parseQueue(name, await this.#requestQueue(name, STATISTICS_QUERY, signal));
  }

  /** Undefined for status 500, which RabbitMQ returns while the node of a classic queue is down. */
  async getQueueTotals(name: string, signal: AbortSignal): Promise<Queue | undefined> {
    const response = await this.#requestQueue(name, TOTALS_QUERY, signal);
    return response.status === 500 ? undefined : this.#parseQueue(name, response);
  }

  listQueueStatistics(filter: QueueFilter, signal: AbortSignal): Promise<QueueListing> {
    return this.#listQueues(filter, STATISTICS_QUERY, signal);
  }

  async listQueueTotals(filter: QueueFilter, signal: AbortSignal): Promise<Queue[]> {
    return (await this.#listQueues(filter, TOTALS_QUERY, signal)).queues;
  }

  /** With statistics disabled, only the totals listing has the counts of a quorum queue's leader. */
  async needsLeaderTotals(queues: Queue[], signal: AbortSignal): Promise<boolean> {
    if (!queues.some((queue) => queue.type === "quorum" && !queue.messages_details)) return false;
    return (await this.getOverview(signal)).disable_stats === true;
  }

  /** The totals of every queue in the vhost, by name. */
  async listVhostTotals(signal: AbortSignal): Promise<ReadonlyMap<string, Queue>> {
    const response = await this.#request(`queues/${encodeURIComponent(this.#address.vhost)}`, TOTALS_QUERY, signal);
    return new Map(this.#parseResponse(response, queueListSchema).map((queue) => [queue.name, queue]));
  }

  /** As `listVhostTotals`, and shared for LISTING_TTL_MS. */
  getVhostTotals(signal: AbortSignal): Promise<ReadonlyMap<string, Queue>> {
    return this.#shareListing("totals", signal, (sharedSignal) => this.listVhostTotals(sharedSignal));
  }

  /**
   * Without the monitoring tag, RabbitMQ lists only the user's own channels. Undefined if statistics are disabled
   * (status 400), or a gateway does not expose the listings.
   */
  getChannelIndex(signal: AbortSignal): Promise<ChannelIndex | undefined> {
    const vhost = encodeURIComponent(this.#address.vhost);
    return this.#shareListing("channels", signal, async (sharedSignal) => {
      const responses = await Promise.all([
        this.#request(`vhosts/${vhost}/channels`, CHANNELS_QUERY, sharedSignal),
        this.#request(`consumers/${vhost}`, SUBSCRIPTIONS_QUERY, sharedSignal),
      ]);
      if (responses.some((response) => response.status === 400 || isAccessDenied(response))) return undefined;
      return indexChannels(
        this.#parseResponse(responses[0], z.array(channelSchema)),
        this.#parseResponse(responses[1], z.array(subscriptionSchema)),
      );
    });
  }

  /** Throws unless this is a management API that accepts the login. */
  async checkLogin(signal: AbortSignal): Promise<void> {
    this.#parseResponse(await this.#request("whoami", {}, signal), z.object({ name: z.string() }));
  }

  /** The broker's statistics settings. Empty if a gateway does not expose /api/overview. */
  async getOverview(signal: AbortSignal): Promise<Overview> {
    if (this.#overview && performance.now() < this.#overview.expiresAt) return this.#overview.value;
    const response = await this.#request("overview", { columns: "disable_stats,rates_mode" }, signal);
    const value = isAccessDenied(response) ? {} : this.#parseResponse(response, overviewSchema);
    this.#overview = { value, expiresAt: performance.now() + OVERVIEW_TTL_MS };
    return value;
  }

  /** Empty if the user lacks the monitoring tag. RabbitMQ logs each denial, so a denied request is not repeated. */
  async listNodes(signal: AbortSignal): Promise<BrokerNode[]> {
    if (this.#isNodeListDenied) return [];
    const response = await this.#request("nodes", { columns: "name,running,uptime" }, signal);
    this.#isNodeListDenied = isAccessDenied(response);
    return this.#isNodeListDenied ? [] : this.#parseResponse(response, nodesSchema);
  }

  async #shareListing<T>(kind: string, signal: AbortSignal, load: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const authorization = await this.#getAuthorization(signal);
    const key = [kind, this.#address, authorization, getTls(this.values), this.context.allowLinkLocal];
    const entry = await listings.get(key, signal, async (sharedSignal) => {
      const value = await load(sharedSignal);
      const expiresAt = Date.now() + LISTING_TTL_MS;
      return { value, refreshAt: expiresAt, expiresAt };
    });
    return entry.value as T;
  }

  async #listQueues(
    { name, isRegex }: QueueFilter,
    query: QueryParameters,
    signal: AbortSignal,
  ): Promise<QueueListing> {
    const { vhost } = this.#address;
    const pageSize = String(Math.min(this.values.pageSize, MAX_PAGE_SIZE));
    const pageQuery = { ...query, name, use_regex: String(isRegex), page_size: pageSize };
    // A queue declared between two requests moves another to the next page, where it is listed again.
    const queuesByName = new Map<string, Queue>();
    let vhostQueueCount: number | undefined;
    for (let page = 1, pageCount = 1; page <= pageCount; page++) {
      const path = `queues/${encodeURIComponent(vhost)}`;
      const response = await this.#request(path, { ...pageQuery, page: String(page) }, signal);
      if (response.status === 404) {
        throw new TriggerError("not-found", `no such vhost: ${vhost}`, {
          remediation: "the last segment of host's path is the vhost, so a path prefix needs a / after it",
        });
      }
      const body = this.#parseResponse(response, pageSchema);
      for (const queue of body.items) queuesByName.set(queue.name, queue);
      pageCount = body.page_count;
      vhostQueueCount = body.total_count;
    }
    return { queues: [...queuesByName.values()], vhostQueueCount };
  }

  #requestQueue(name: string, query: QueryParameters, signal: AbortSignal): Promise<HttpResponse> {
    const path = `queues/${encodeURIComponent(this.#address.vhost)}/${encodeURIComponent(name)}`;
    return this.#request(path, query, signal);
  }

  #parseQueue(name: string, response: HttpResponse): Queue {
    if (response.status === 404) throw createQueueNotFoundError(name, this.#address.vhost);
    return this.#parseResponse(response, queueSchema);
  }

  async #request(path: string, query: QueryParameters, signal: AbortSignal): Promise<HttpResponse> {
    const url = new URL(`${this.#address.apiUrl}/${path}?${new URLSearchParams(query)}`);
    const authorization = await this.#getAuthorization(signal);
    return this.client.send({ url, headers: authorization ? { authorization } : {} }, signal);
  }

  #parseResponse<T>(response: HttpResponse, schema: z.ZodType<T>): T {
    const { endpoint } = this.client;
    const loginHint = "check the credentials; the user needs a management tag and the vhost";
    if (response.status === 401) throw createStatusError(endpoint, response, loginHint);
    const result = schema.safeParse(parseJsonResponse(endpoint, response));
    if (result.success) return result.data;
    throw new TriggerError(
      "invalid-response",
      `invalid response from ${endpoint}: expected RabbitMQ's management API`,
      { remediation: "check the port and path in host" },
    );
  }

  async #getAuthorization(signal: AbortSignal): Promise<string | undefined> {
    const { values, context } = this;
    if (values.workloadIdentityResource) return getAzureAuthorization(values.workloadIdentityResource, context, signal);
    if (values.oauthTokenURI) return getOauth2Authorization(values, context, signal);
    const login = getLogin(values);
    return login && buildBasicAuthorization(login.username, login.password);
  }
}

function isAccessDenied({ status }: HttpResponse): boolean {
  return [401, 403, 404].includes(status);
}
