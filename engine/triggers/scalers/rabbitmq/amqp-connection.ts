// One AMQP connection. A failed call closes its channel, so each concurrent call has its own channel.
import { type Channel, type ChannelModel, connect, credentials } from "amqplib";
import pLimit from "p-limit";
import { getEgressSocketOptions } from "../../../net/egress-policy.ts";
import { type ErrorRule, matchErrorRule } from "../../../net/error-rules.ts";
import { classifyNetworkError } from "../../../net/network-error.ts";
import { type ClosableConnection, withAbortHandler } from "../../../net/reconnecting-connection.ts";
import type { TlsValues } from "../../../net/tls.ts";
import { buildTlsOptions } from "../../../net/tls.ts";
import { TriggerError } from "../../../util/errors.ts";
import { createQueueNotFoundError } from "./address.ts";

const MAX_CHANNELS = 32;
const MAX_FRAME_BYTES = 2 ** 20;
const CLOSE_TIMEOUT_MS = 1000;
/** A call that times out sooner does not show that the connection is half-open, and other triggers share it. */
const MIN_SILENCE_MS = 2000;
/** The minimum interval between connection attempts to a broker, for any number of triggers. */
const RECONNECT_DELAY_MS = 500;

export interface AmqpSettings {
  /** Scheme, host and port. */
  endpoint: string;
  vhost: string;
  login: { username: string; password: string } | "certificate";
  tls: TlsValues;
  servername: string | undefined;
  allowLinkLocal: boolean;
}

export interface QueueDepth {
  messageCount: number;
  consumerCount: number;
}

async function openConnection(settings: AmqpSettings, signal: AbortSignal): Promise<ChannelModel> {
  const { endpoint, vhost, login, tls, servername, allowLinkLocal } = settings;
  const { hostname, protocol } = new URL(endpoint);
  const options = {
    ...getEgressSocketOptions(hostname, allowLinkLocal),
    ...(protocol === "amqps:" && { ...buildTlsOptions(tls), servername }),
    credentials: login === "certificate" ? credentials.external() : credentials.plain(login.username, login.password),
    clientProperties: { connection_name: "keda-ts" },
    // The library writes each frame separately, so Nagle's algorithm is what merges a batch into few packets.
    noDelay: false,
    signal,
  };
  return connect(`${endpoint}/${encodeURIComponent(vhost)}?maxFrameSize=${MAX_FRAME_BYTES}`, options);
}

function toConnectionError({ endpoint, vhost }: AmqpSettings, error: unknown): TriggerError {
  const rules: ErrorRule[] = [
    [/ACCESS.REFUSED/, "unauthenticated", "rejected the login", "check the credentials; guest works only on localhost"],
    [/SASL mechanism/, "invalid-config", "does not offer this SASL mechanism", "enable rabbitmq_auth_mechanism_ssl"],
    [/Expected ConnectionOpenOk/, "forbidden", `rejected vhost ${vhost}`, "check its name and the user's permissions"],
    [/Connection closed|Heartbeat timeout/, "connection", "closed the connection", "check that the broker is up"],
  ];
  const remediation = "check the port and the scheme";
  return (
    matchErrorRule(endpoint, rules, String(error)) ??
    classifyNetworkError(endpoint, error) ??
    new TriggerError("invalid-response", `${endpoint} sent an invalid AMQP response`, { remediation })
  );
}

function toQueueError({ endpoint, vhost }: AmqpSettings, queue: string, error: unknown): TriggerError | undefined {
  const { code, message } = error as { code?: unknown; message?: string };
  if (typeof code !== "number") return undefined;
  if (code === 404 && message?.includes("NOT_FOUND - no queue")) return createQueueNotFoundError(queue, vhost);
  const rules: ErrorRule[] = [
    [/404/, "unavailable", "is unavailable", "check the node that hosts it"],
    [/403/, "forbidden", "is not readable by this user", "check the user's permissions"],
    [/405/, "forbidden", "is exclusive to another connection", "use the management API"],
  ];
  const knownError = matchErrorRule(`queue ${queue}`, rules, String(code));
  return knownError ?? new TriggerError("unavailable", `${endpoint} returned AMQP error ${code} for queue ${queue}`);
}

export class AmqpConnection implements ClosableConnection {
  readonly #startedAt = performance.now();
  readonly #socket = new AbortController();
  readonly #opened: Promise<ChannelModel>;
  readonly #idle: Channel[] = [];
  readonly #limit = pLimit(MAX_CHANNELS);
  #failure: TriggerError | undefined;
  #responseCount = 0;

  constructor(private readonly settings: AmqpSettings) {
    this.#opened = openConnection(settings, this.#socket.signal);
    const endConnection = (error: unknown): void => this.#end(error ?? "Connection closed");
    this.#opened.then((model) => model.on("error", endConnection).on("close", endConnection), endConnection);
  }

  /** A failed connection keeps returning its error until RECONNECT_DELAY_MS after it began. */
  isOpen(): boolean {
    return !this.#failure || performance.now() - this.#startedAt < RECONNECT_DELAY_MS;
  }

  getDepth(queue: string, signal: AbortSignal): Promise<QueueDepth> {
    const hasCapacity = this.#limit.activeCount < MAX_CHANNELS;
    const responsesBefore = this.#responseCount;
    const silentUntil = performance.now() + MIN_SILENCE_MS;
    // The connection may be half-open only if no channel has had a response.
    const endIfSilent = (): void => {
      if (this.#responseCount === responsesBefore) this.#end(signal.reason);
    };
    return this.#limit(() => {
      const { promise, resolve, reject } = Promise.withResolvers<QueueDepth>();
      const onAbort = (): void => {
        reject(signal.reason);
        if (hasCapacity) setTimeout(endIfSilent, Math.max(0, silentUntil - performance.now())).unref();
      };
      withAbortHandler(signal, onAbort, () => this.#checkQueue(queue)).then(resolve, reject);
      return promise;
    });
  }

  /** Undefined for a failed call. The caller limits the number of `queues`, and detects a half-open connection. */
  getDepths(queues: readonly string[]): Promise<(QueueDepth | undefined)[]> {
    return Promise.all(queues.map((queue) => this.#checkQueue(queue).catch(() => undefined)));
  }

  close(): void {
    if (this.#failure) return;
    this.#opened.then((model) => model.close()).catch(() => {});
    setTimeout(() => this.#socket.abort(), CLOSE_TIMEOUT_MS).unref();
  }

  async #checkQueue(queue: string): Promise<QueueDepth> {
    try {
      if (this.#failure) throw this.#failure;
      const channel = this.#idle.pop() ?? (await (await this.#opened).createChannel()).on("error", () => {});
      const depth = await channel.checkQueue(queue);
      this.#responseCount++;
      this.#idle.push(channel);
      return depth;
    } catch (error) {
      const rejection = this.#failure ? undefined : toQueueError(this.settings, queue, error);
      if (rejection) this.#responseCount++;
      else this.#end(error);
      throw rejection ?? this.#failure;
    }
  }

  #end(error: unknown): void {
    this.#failure ??= toConnectionError(this.settings, error);
    this.#socket.abort();
  }
}
