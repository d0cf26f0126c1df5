// Reads queue lengths over one shared AMQP connection per broker, vhost and login.
import { ANNOTATIONS } from "../../../api/annotations.ts";
import { ReconnectingConnection } from "../../../net/reconnecting-connection.ts";
import { getEndpoint } from "../../../net/url.ts";
import { ClientCache, type ClientHandle } from "../../../util/client-cache.ts";
import { ChangeSubscription } from "../../clients/change-detector.ts";
import { needsCounters } from "../../clients/flow.ts";
import type { BacklogFlow, MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import type { InFlightUnavailable, InFlightWork } from "../../in-flight.ts";
import { getAmqpVhost, getLogin, getTls } from "./address.ts";
import { AmqpConnection, type AmqpSettings, type QueueDepth } from "./amqp-connection.ts";
import { AmqpManagement } from "./amqp-management.ts";
import { createDeclarationProbe } from "./change-probes.ts";
import { type DepthHistory, describeUnconfirmedDepth, updateDepthHistory } from "./data-loss.ts";
import { buildFlow, OptionalStatistics } from "./flow.ts";
import { InFlightReader, type LookupHistory } from "./in-flight-reader.ts";
import type { RabbitValues } from "./parameters.ts";
import { buildQueueSample } from "./queue-sample.ts";

const connections = new ClientCache<ReconnectingConnection<AmqpConnection>>();

function getSettings(values: RabbitValues, { allowLinkLocal }: ScalerContext): AmqpSettings {
  const { host } = values;
  // Reading `host.searchParams` would keep them in memory with the URL.
  const query = new URLSearchParams(host.search);
  const login = getLogin(values);
  const tls = getTls(values);
  const usesCertificate =
    query.get("auth_mechanism")?.toLowerCase() === "external" ||
    (host.protocol === "amqps:" && tls.cert !== undefined && !login?.password);
  return {
    endpoint: getEndpoint(host),
    vhost: getAmqpVhost(values),
    login: usesCertificate ? "certificate" : (login ?? { username: "guest", password: "guest" }),
    tls,
    servername: query.get("server_name_indication") ?? undefined,
    allowLinkLocal,
  };
}

/** AMQP has the current number of ready messages. The rest comes from the management API, if that is reachable. */
async function readFlow(statistics: OptionalStatistics, waiting: number): Promise<BacklogFlow> {
  const queue = await statistics.read();
  const stats = queue && buildQueueSample(queue).stats;
  return { ...(stats && buildFlow(stats, [queue])), waiting };
}

/** A separate function, so that the shared connection retains nothing of the trigger that creates it. */
function acquireConnection(settings: AmqpSettings): ClientHandle<ReconnectingConnection<AmqpConnection>> {
  return connections.acquire(settings, () => new ReconnectingConnection(async () => new AmqpConnection(settings)));
}

/** A class, because closures would take several times the memory for each trigger. */
export class AmqpScaler implements Scaler {
  readonly isWatchExhaustive = true;
  readonly endpoint: string;
  readonly timeoutMs: number | undefined;
  readonly #connection: ClientHandle<ReconnectingConnection<AmqpConnection>>;
  readonly #changes: ChangeSubscription<string>;
  #management: AmqpManagement | undefined;
  #statistics: OptionalStatistics | undefined;
  #history: DepthHistory | undefined;
  #lookupHistory: LookupHistory | undefined;

  constructor(
    private readonly values: RabbitValues,
    private readonly context: ScalerContext,
  ) {
    const settings = getSettings(values, context);
    const { kind } = context.owner;
    this.endpoint = settings.endpoint;
    this.timeoutMs = values.timeout || undefined;
    this.#connection = acquireConnection(settings);
    this.#changes = new ChangeSubscription(["amqp", kind, settings], context, () =>
      createDeclarationProbe(this.#connection.value, kind),
    );
  }

  async read(signal: AbortSignal): Promise<MetricSample> {
    const depth = await this.#getDepth(signal);
    const { messageCount, consumerCount } = depth;
    const now = performance.now();
    this.#history = updateDepthHistory(this.#history, depth, now);
    // A ScaledJob has no replica count to hold, and its consumers normally exit with the last message.
    const incomplete =
      this.context.owner.kind === "ScaledObject" ? describeUnconfirmedDepth(this.#history, now) : undefined;
    return {
      value: messageCount,
      flow: needsCounters(this.context)
        ? await readFlow(this.#getStatistics(), messageCount)
        : { waiting: messageCount },
      includesInFlight: false,
      ...(incomplete && { incomplete }),
      details: [
        { label: "ready", value: messageCount },
        { label: "unacknowledged", value: "not visible over AMQP" },
        { label: "consumers", value: consumerCount },
      ],
    };
  }

  async readInFlight(
    signal: AbortSignal,
    annotations: Record<string, string>,
  ): Promise<InFlightWork | InFlightUnavailable> {
    const api = await this.#connectToManagementApi(annotations, signal);
    if ("unavailable" in api) return api;
    this.#lookupHistory ??= {};
    const readReadyCount = async (): Promise<number> => (await this.#getDepth(signal)).messageCount;
    return new InFlightReader(api, this.values, this.#lookupHistory).read(signal, readReadyCount);
  }

  watchForChange(onChange: () => void): (() => void) | undefined {
    return this.#changes.watch(this.values.queueName, onChange);
  }

  close(): void {
    this.#changes.close();
    this.#connection.release();
    this.#management?.close();
  }

  async #getDepth(signal: AbortSignal): Promise<QueueDepth> {
    return (await this.#connection.value.acquire()).getDepth(this.values.queueName, signal);
  }

  #connectToManagementApi(
    annotations: Record<string, string> | undefined,
    signal: AbortSignal,
  ): ReturnType<AmqpManagement["connect"]> {
    const { values, context } = this;
    this.#management ??= new AmqpManagement(values, getSettings(values, context), context);
    return this.#management.connect(annotations?.[ANNOTATIONS.rabbitmqManagementUrl], signal);
  }

  #getStatistics(): OptionalStatistics {
    const { values, context } = this;
    this.#statistics ??= new OptionalStatistics(async (signal) => {
      const api = await this.#connectToManagementApi(context.getOwnerAnnotations?.(), signal);
      return "unavailable" in api ? undefined : api.getQueueStatistics(values.queueName, signal);
    }, values.timeout || context.timeoutMs);
    return this.#statistics;
  }
}
