// A connection to one Redis process.
import { isIP } from "node:net";
import process from "node:process";
import { Redis } from "ioredis";
import { type Address, formatAddress } from "../../../net/address.ts";
import { resolveAllowedAddress } from "../../../net/egress-policy.ts";
import { type ErrorRule, matchErrorRule } from "../../../net/error-rules.ts";
import { classifyNetworkError, toNetworkError } from "../../../net/network-error.ts";
import { type ClosableConnection, ReconnectingConnection } from "../../../net/reconnecting-connection.ts";
import { ResponseSizeLimiter } from "../../../net/response-size-limiter.ts";
import type { TlsValues } from "../../../net/tls.ts";
import { buildTlsOptions } from "../../../net/tls.ts";
import { ClientCache, type ClientHandle } from "../../../util/client-cache.ts";
import { TriggerError } from "../../../util/errors.ts";
import { ErrorResponse, type SendCommand } from "./commands.ts";

export interface NodeSettings {
  username: string | undefined;
  password: string | undefined;
  database: number;
  tls: TlsValues | undefined;
  allowLinkLocal: boolean;
}

interface NodeConnection extends ClosableConnection {
  /** After a call to `retire`, the connection is replaced as soon as no `work` is using it. */
  run<T>(work: (send: SendCommand, retire: () => void) => Promise<T>): Promise<T>;
}

export type RedisNode = ReconnectingConnection<NodeConnection>;

const MAX_REPLY_MIB = 32;

const SERVER_ERRORS: ErrorRule[] = [
  [/^NOAUTH/, "unauthenticated", "requires a password", "set password, or sentinelPassword for a sentinel"],
  [/^WRONGPASS|invalid password/, "unauthenticated", "rejected the user or password", "check the credentials"],
  [/^NOPERM/, "forbidden", "denied access to the key", "allow the key and @read in the user's ACL"],
  [/^WRONGTYPE/, "invalid-config", "stores another type under this key", "check listName or stream"],
  [/^(MOVED|ASK) /, "invalid-config", "is a cluster node without this key", "use a redis-cluster trigger type"],
  [/^CLUSTERDOWN/, "unavailable", "reports that the cluster is down", "check that every slot has a master"],
  [/^(LOADING|BUSY|MASTERDOWN|TRYAGAIN)/, "unavailable", "is starting, busy or failing over"],
  [/DB index|SELECT is not allowed/, "not-found", "has no such database", "check databaseIndex"],
  [/max number of clients/, "unavailable", "has too many clients", "raise its maxclients"],
  [/unknown command/, "invalid-config", "does not support a required command", "check the trigger's type"],
];

export function toTriggerError(address: Address, error: unknown): TriggerError {
  const endpoint = `Redis at ${formatAddress(address)}`;
  if (!(error instanceof ErrorResponse))
    return classifyNetworkError(endpoint, error) ?? toNetworkError(endpoint, new Error("ECONNRESET"));
  const knownError = matchErrorRule(endpoint, SERVER_ERRORS, error.message);
  return knownError ?? new TriggerError("invalid-response", `${endpoint} rejected the command`);
}

// The client would only warn of a failed AUTH or SELECT, and then read the wrong database.
async function authenticateClient(send: SendCommand, { username, password, database }: NodeSettings): Promise<void> {
  if (password) {
    await send("AUTH", ...(username ? [username] : []), password).catch((error: Error) => {
      if (!/without any password configured|no password is set/.test(error.message)) throw error;
    });
  }
  if (database) await send("SELECT", String(database));
}

async function connectToNode(
  { host, port }: Address,
  settings: NodeSettings,
  signal: AbortSignal,
): Promise<NodeConnection> {
  const client = new Redis({
    host: await resolveAllowedAddress({ host, port }, settings.allowLinkLocal, signal),
    port,
    tls: settings.tls && { ...buildTlsOptions(settings.tls), ...(!isIP(host) && { servername: host }) },
    protocol: 2,
    lazyConnect: true,
    retryStrategy: null,
    enableOfflineQueue: false,
    enableReadyCheck: false,
    disableClientInfo: true,
    disconnectTimeout: 0,
    // These notifications would redirect the client to an address that the egress policy has not checked.
    maintNotifications: "disabled",
  });
  // A command fails with only "Connection is closed", and the cause comes as an event.
  let cause: Error | undefined;
  client.on("error", (error: Error) => {
    cause ??= error;
  });
  const rethrowCause = (error: Error): never => {
    const failure = error.name === "ReplyError" ? error : (cause ?? error);
    throw failure.name === "ReplyError" ? new ErrorResponse(failure.message) : failure;
  };
  const closeClient = (): void => client.disconnect();
  const limiter = new ResponseSizeLimiter(`Redis at ${formatAddress({ host, port })}`, MAX_REPLY_MIB);
  client.on("connect", () => limiter.watch(client.stream));
  const sendCommand: SendCommand = async (command, ...args) => {
    // The commands of one tick form a pipeline: one write, and as a rule one response packet.
    const { stream } = client;
    if (!stream.writableCorked) {
      stream.cork();
      process.nextTick(() => stream.uncork());
    }
    const reply = await client.call(command, ...args).catch(rethrowCause);
    limiter.reset();
    return reply;
  };
  // On rejection, ReconnectingConnection aborts `signal`, which releases the socket.
  signal.throwIfAborted();
  signal.addEventListener("abort", closeClient);
  await client.connect().catch(rethrowCause);
  await authenticateClient(sendCommand, settings);
  let userCount = 0;
  let isRetired = false;
  return {
    run(work) {
      userCount++;
      const markForClosure = (): void => {
        isRetired = true;
      };
      return work(sendCommand, markForClosure).finally(() => userCount--);
    },
    close: closeClient,
    isOpen: () => client.status === "ready" && !(isRetired && userCount === 0),
  };
}

const nodes = new ClientCache<RedisNode>();

export function acquireNode(address: Address, settings: NodeSettings): ClientHandle<RedisNode> {
  return nodes.acquire(
    [address, settings],
    () => new ReconnectingConnection((signal) => connectToNode(address, settings, signal)),
  );
}
