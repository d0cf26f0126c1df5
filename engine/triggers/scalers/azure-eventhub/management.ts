// Request and response on the `$cbs` and `$management` nodes of an Event Hubs namespace, over AMQP 1.0.
import { randomUUID } from "node:crypto";
import { connect as connectTcp, isIP, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import rhea, { type Connection, type ConnectionOptions, type EventContext, type Message, type Sender } from "rhea";
import { getEgressSocketOptions, stripBrackets } from "../../../net/egress-policy.ts";
import { toNetworkError } from "../../../net/network-error.ts";
import type { ClosableConnection } from "../../../net/reconnecting-connection.ts";
import { ResponseSizeLimiter } from "../../../net/response-size-limiter.ts";
import { buildTlsOptions } from "../../../net/tls.ts";
import { TriggerError } from "../../../util/errors.ts";

const MAX_RESPONSE_MIB = 1;
const ERROR_EVENTS = ["connection_error", "session_error", "sender_error", "receiver_error"];
const CLOSE_EVENTS = ["connection_close", "session_close", "sender_close", "receiver_close"];

export interface AmqpAddress {
  host: string;
  port: number;
  isSecure: boolean;
  /** Safe to show. */
  endpoint: string;
}

/** `url` is the namespace of a `MessagingConnection`. */
export function getAmqpAddress({ protocol, hostname, port: configuredPort }: URL): AmqpAddress {
  const isSecure = protocol === "https:";
  const port = Number(configuredPort) || (isSecure ? 5671 : 5672);
  return {
    host: stripBrackets(hostname),
    port,
    isSecure,
    endpoint: `amqp${isSecure ? "s" : ""}://${hostname}:${port}`,
  };
}

export interface NodeRequest {
  node: "$cbs" | "$management";
  properties: Record<string, string>;
  body?: string;
}

type NodeLinks = { sender: Sender; replyAddress: string; isAttached: Promise<unknown> };

export class ManagementConnection implements ClosableConnection {
  lastResponseAt = 0;
  readonly #links = new Map<string, NodeLinks>();
  /** By message ID, or by node while its links attach. */
  readonly #pending = new Map<unknown, PromiseWithResolvers<Message>>();
  readonly #endpoint: string;
  readonly #socket: Socket;
  readonly #connection: Connection;
  #failure: TriggerError | undefined;

  constructor({ host, port, isSecure, endpoint }: AmqpAddress, allowLinkLocal: boolean) {
    const options = { host, port, ...getEgressSocketOptions(host, allowLinkLocal) };
    const servername = isIP(host) ? undefined : host;
    const socket = isSecure ? connectTls({ ...options, ...buildTlsOptions({}), servername }) : connectTcp(options);
    this.#socket = socket;
    this.#endpoint = endpoint;
    const limiter = new ResponseSizeLimiter(endpoint, MAX_RESPONSE_MIB);
    limiter.watch(socket);
    const failWith = (code: TriggerError["code"], cause: string) => (): void =>
      this.#fail(new TriggerError(code, `${endpoint} ${cause}`));
    socket.on("error", (error) => this.#fail(toNetworkError(endpoint, error)));
    socket.on("close", failWith("connection", "closed the connection"));

    // rhea prints or throws each of these events that has no listener.
    const container = rhea.create_container();
    for (const event of ["error", "protocol_error"])
      container.on(event, failWith("invalid-response", "did not respond with AMQP 1.0"));
    for (const event of ERROR_EVENTS) container.on(event, failWith("unavailable", "rejected the management link"));
    for (const event of [...CLOSE_EVENTS, "disconnected"])
      container.on(event, failWith("connection", "closed the connection"));
    container.on("message", ({ message }: EventContext) => {
      limiter.reset();
      this.lastResponseAt = performance.now();
      if (message) this.#pending.get(message.correlation_id)?.resolve(message);
    });

    const attachSocket = (_port: number, _host: string, _options: unknown, onConnect: () => void): Socket =>
      socket.once(isSecure ? "secureConnect" : "connect", onConnect);
    this.#connection = container.connect({
      host,
      port,
      hostname: host,
      // A user name with no password selects SASL ANONYMOUS. Tokens are sent to `$cbs`.
      username: "keda-ts",
      reconnect: false,
      connection_details: () => ({ host, port, connect: attachSocket }),
    } as ConnectionOptions);
  }

  /** Resolves for any status code. */
  async request({ node, properties, body }: NodeRequest, signal: AbortSignal): Promise<Message> {
    if (this.#failure) throw this.#failure;
    const { sender, replyAddress, isAttached } = this.#links.getOrInsertComputed(node, () => this.#attachLinks(node));
    await isAttached;
    signal.throwIfAborted();
    if (this.#failure) throw this.#failure;
    const [id, response] = [randomUUID(), Promise.withResolvers<Message>()];
    const rejectOnAbort = (): void => response.reject(signal.reason);
    this.#pending.set(id, response);
    signal.addEventListener("abort", rejectOnAbort);
    try {
      sender.send({ message_id: id, reply_to: replyAddress, application_properties: properties, body: body ?? null });
      return await response.promise;
    } finally {
      this.#pending.delete(id);
      signal.removeEventListener("abort", rejectOnAbort);
    }
  }

  isOpen(): boolean {
    return !this.#failure;
  }

  close(): void {
    this.#fail(new TriggerError("connection", `the connection to ${this.#endpoint} was closed`));
  }

  #attachLinks(node: string): NodeLinks {
    const [replyAddress, attachment] = [randomUUID(), Promise.withResolvers<Message>()];
    this.#pending.set(node, attachment);
    const sender = this.#connection.open_sender({ target: { address: node } });
    const receiver = this.#connection.open_receiver({ source: { address: node }, target: { address: replyAddress } });
    receiver.once("receiver_open", attachment.resolve);
    return { sender, replyAddress, isAttached: attachment.promise };
  }

  #fail(error: TriggerError): void {
    if (this.#failure) return;
    this.#failure = error;
    for (const { reject } of this.#pending.values()) reject(error);
    // rhea stops its heartbeat timers only on an `error` or `end` event.
    this.#socket.destroy(error);
  }
}
