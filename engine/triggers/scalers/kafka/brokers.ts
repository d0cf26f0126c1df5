// One connection per broker. The library's Admin client would bypass the egress policy for addresses that a broker advertises.
import { isIP } from "node:net";
import { Connection, type ConnectionOptions, ResponseError } from "@platformatic/kafka";
import { LRUCache } from "lru-cache";
import { type Address, formatAddress } from "../../../net/address.ts";
import { resolveAllowedAddress } from "../../../net/egress-policy.ts";
import {
  type ClosableConnection,
  ReconnectingConnection,
  withAbortHandler,
} from "../../../net/reconnecting-connection.ts";
import { ResponseSizeLimiter } from "../../../net/response-size-limiter.ts";
import { toConnectionError } from "./errors.ts";

export interface BrokerOptions extends Pick<ConnectionOptions, "tls" | "sasl"> {
  /** For a SASL mechanism that the library lacks. Returns the session's lifetime in ms, or 0 for no limit. */
  authenticate?(connection: Connection, broker: Address): Promise<number>;
  timeoutMs: number;
  allowLinkLocal: boolean;
}

export type BrokerRequest<T> = (connection: Connection) => Promise<T | undefined>;
type BrokerConnection = ClosableConnection & { send<T>(request: BrokerRequest<T>): Promise<T> };
type Broker = ReconnectingConnection<BrokerConnection>;

const IDLE_TIMEOUT_MS = 5 * 60_000;
const MAX_IN_FLIGHT = 128;
const MAX_RESPONSE_MIB = 32;
/** A connection from `authenticate` is replaced after this fraction of its session, when no request is pending. */
const SESSION_RENEWAL_FRACTION = 0.8;

/** A broker supplies the addresses of its peers, so the text is sanitized. */
function formatBrokerName(address: Address): string {
  const text = formatAddress(address);
  return `Kafka broker ${text.replace(/[^\w.:[\]-]/g, "?").slice(0, 260)}`;
}

async function connectToBroker(
  address: Address,
  options: BrokerOptions,
  signal: AbortSignal,
): Promise<BrokerConnection> {
  const { tls, sasl, timeoutMs } = options;
  const host = await resolveAllowedAddress(address, options.allowLinkLocal, signal);
  const connection = new Connection("keda-ts", {
    tls,
    sasl,
    tlsServerName: isIP(address.host) ? false : address.host,
    connectTimeout: timeoutMs,
    requestTimeout: timeoutMs,
    connectionsMaxIdle: IDLE_TIMEOUT_MS,
    maxInflights: MAX_IN_FLIGHT,
  });
  const limiter = new ResponseSizeLimiter(formatBrokerName(address), MAX_RESPONSE_MIB);
  // The library does not pass the cause of a lost connection to the requests that it fails.
  let failure: unknown;
  const closeConnection = (): void => {
    connection.close(() => {});
    connection.socket?.destroy();
  };
  const closeAndThrow = (error: unknown): never => {
    failure ??= error;
    closeConnection();
    throw failure;
  };
  connection.on("error", (error) => {
    failure ??= error;
    // Deferred, so that the library first fails the in-flight requests.
    queueMicrotask(closeConnection);
  });
  const sessionMs = await withAbortHandler(signal, closeConnection, async () => {
    const connecting = connection.connect(host, address.port);
    limiter.watch(connection.socket);
    await connecting;
    return options.authenticate?.(connection, address);
  }).catch(closeAndThrow);
  const renewAt = sessionMs ? performance.now() + sessionMs * SESSION_RENEWAL_FRACTION : Number.POSITIVE_INFINITY;
  let pendingCount = 0;
  return {
    close: closeConnection,
    isOpen: () => !failure && connection.socket.writable && (pendingCount > 0 || performance.now() < renewAt),
    send(request) {
      pendingCount++;
      return Promise.try(request, connection)
        .catch((error: unknown) => (error instanceof ResponseError ? error.response : closeAndThrow(error)))
        .finally(() => {
          pendingCount--;
          limiter.reset();
        });
    },
  };
}

export class BrokerPool {
  readonly #connections = new LRUCache<string, Broker>({ max: 1024, dispose: (broker) => broker.close() });
  #isClosed = false;

  constructor(private readonly options: BrokerOptions) {}

  /** Returns the response even if parts of it have error codes. Throws a `TriggerError` if there is no response. */
  async request<T>(address: Address, request: BrokerRequest<T>): Promise<T> {
    if (this.#isClosed) throw new Error("the Kafka client is closed");
    const key = formatAddress(address);
    const connection =
      this.#connections.get(key) ??
      new ReconnectingConnection((signal) => connectToBroker(address, this.options, signal));
    this.#connections.set(key, connection);
    try {
      return await (await connection.acquire()).send(request);
    } catch (error) {
      throw toConnectionError(formatBrokerName(address), error);
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#connections.clear();
  }
}
