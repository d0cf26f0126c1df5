import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { connect, type Socket } from "node:net";
import type { ConnectionOptions } from "node:tls";
import { TriggerError } from "../util/errors.ts";
import { runWithTimeout } from "../util/timing.ts";
import { assertProxyTargetAllowed } from "./egress-policy.ts";
import { toNetworkError } from "./network-error.ts";
import { getUrlAddress } from "./proxy.ts";
import { formatProxyName, openTunnel, secureProxySocket, startTls } from "./proxy-tunnel.ts";
import { withAbortHandler } from "./reconnecting-connection.ts";

const CONNECT_TIMEOUT_MS = 10_000;

export interface ProxyRoute {
  origin: URL;
  proxy: URL;
  allowLinkLocal: boolean;
  /** Opens no tunnel: the caller sends each request to the proxy, with an absolute URL. */
  isForwarding?: boolean;
}

async function connectThroughProxy(route: ProxyRoute, signal: AbortSignal): Promise<Socket> {
  const { origin, proxy, allowLinkLocal, isForwarding } = route;
  const target = getUrlAddress(origin);
  await assertProxyTargetAllowed(target.host, allowLinkLocal);
  signal.throwIfAborted();
  const socket = connect({ ...getUrlAddress(proxy), noDelay: true, keepAlive: true }).on("error", () => {});
  try {
    return await withAbortHandler(signal, socket.destroy.bind(socket, undefined), async () => {
      await once(socket, "connect", { signal });
      return isForwarding ? secureProxySocket(socket, proxy, signal) : openTunnel(socket, proxy, target, signal);
    });
  } catch (error) {
    socket.destroy();
    throw toNetworkError(formatProxyName(proxy), error);
  }
}

/** An agent for one origin. Its `destroy` also ends the handshakes in progress. */
export function createProxyAgent(route: ProxyRoute, options: https.AgentOptions): http.Agent {
  const isSecure = route.origin.protocol === "https:";
  const agent = new (isSecure ? https : http).Agent(options);
  const lifetime = new AbortController();
  const destroySockets = agent.destroy.bind(agent);
  agent.destroy = () => {
    lifetime.abort();
    destroySockets();
  };
  agent.createConnection = (request, callback) => {
    const tls = request as ConnectionOptions;
    const serverName = tls.servername || getUrlAddress(route.origin).host;
    runWithTimeout(
      CONNECT_TIMEOUT_MS,
      async (timeout) => {
        const socket = await connectThroughProxy(route, AbortSignal.any([timeout, lifetime.signal]));
        return isSecure ? startTls(socket, serverName, tls) : socket;
      },
      () => {
        throw new TriggerError("timeout", `${formatProxyName(route.proxy)} did not respond in time`);
      },
    ).then(
      (socket) => callback?.(null, socket),
      (error: Error) => (callback as (error: Error) => void)(error),
    );
    return undefined;
  };
  return agent;
}
