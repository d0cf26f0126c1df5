// The handshakes with a proxy. Errors name the proxy's scheme, host and port, and never its credentials or response.
import { once } from "node:events";
import { isIP, type Socket } from "node:net";
import { type ConnectionOptions, checkServerIdentity, connect, type TLSSocket } from "node:tls";
import { TriggerError } from "../util/errors.ts";
import { type Address, formatAddress } from "./address.ts";
import { toNetworkError } from "./network-error.ts";
import { getUrlAddress } from "./proxy.ts";
import { buildTlsOptions } from "./tls.ts";
import { buildBasicAuthorization, getCredentials, getEndpoint } from "./url.ts";

const MAX_HEADER_BYTES = 16_384;

export function formatProxyName(proxy: URL): string {
  return `the proxy ${getEndpoint(proxy)}`;
}

export function isSocksProxy(proxy: URL): boolean {
  return proxy.protocol.startsWith("socks");
}

export function buildProxyHeaders(proxy: URL): Record<string, string> {
  const user = getCredentials(proxy);
  return user ? { "proxy-authorization": buildBasicAuthorization(user.username, user.password) } : {};
}

export function createProxyLoginError(proxy: URL): TriggerError {
  return new TriggerError("unauthenticated", `${formatProxyName(proxy)} requires valid credentials`, {
    remediation: "check the user and password in the proxy's URL",
  });
}

function createTunnelError(proxy: URL, target: Address, detail = ""): TriggerError {
  const message = `${formatProxyName(proxy)} did not connect to ${formatAddress(target)}${detail}`;
  return new TriggerError("connection", message, { remediation: "allow it in the proxy, or add it to NO_PROXY" });
}

/** Starts TLS on a connected socket. `serverName` may be an IP address. Closing either socket closes the other. */
export function startTls(socket: Socket, serverName: string, options: ConnectionOptions): TLSSocket {
  const secured = connect({
    ...options,
    socket,
    host: serverName,
    servername: isIP(serverName) ? undefined : serverName,
    checkServerIdentity: (_, certificate) => checkServerIdentity(serverName, certificate),
  });
  return secured.once("close", () => socket.destroy());
}

/** Starts TLS if the proxy's scheme is https. The target's CA and client certificate do not apply to the proxy. */
export async function secureProxySocket(socket: Socket, proxy: URL, signal: AbortSignal): Promise<Socket> {
  if (proxy.protocol !== "https:") return socket;
  const secured = startTls(socket, getUrlAddress(proxy).host, buildTlsOptions({})).on("error", () => {});
  await once(secured, "secureConnect", { signal });
  return secured;
}

/** Leaves any bytes after the header unread: an HTTP/2 server sends first. */
function readResponseHeader(socket: Socket): Promise<string> {
  return new Promise((resolve, reject) => {
    let received = Buffer.alloc(0);
    const onClose = (): void => reject(new Error("socket closed"));
    const onReadable = (): void => {
      for (let chunk = socket.read(); chunk; chunk = socket.read()) received = Buffer.concat([received, chunk]);
      const end = received.indexOf("\r\n\r\n");
      if (end < 0 && received.length <= MAX_HEADER_BYTES) return;
      socket.off("readable", onReadable).off("close", onClose).off("error", reject);
      if (end >= 0 && received.length > end + 4) socket.unshift(received.subarray(end + 4));
      resolve(end < 0 ? "" : received.toString("latin1", 0, end));
    };
    socket.on("readable", onReadable).once("close", onClose).once("error", reject);
  });
}

async function sendConnectRequest(socket: Socket, proxy: URL, target: Address): Promise<void> {
  const authority = formatAddress(target);
  const headers = Object.entries({ host: authority, "user-agent": "keda-ts", ...buildProxyHeaders(proxy) });
  socket.write(`CONNECT ${authority} HTTP/1.1\r\n${headers.map((header) => `${header.join(": ")}\r\n`).join("")}\r\n`);
  const status = /^HTTP\/1\.[01] (\d{3})/.exec(await readResponseHeader(socket))?.[1];
  if (status === "407") throw createProxyLoginError(proxy);
  if (status !== "200") throw createTunnelError(proxy, target, status ? ` (status ${status})` : " (invalid response)");
}

async function sendSocksRequest(socket: Socket, proxy: URL, target: Address): Promise<void> {
  const { SocksClient } = await import("socks");
  const user = getCredentials(proxy);
  await SocksClient.createConnection({
    command: "connect",
    destination: target,
    proxy: { ...getUrlAddress(proxy), type: 5, userId: user?.username, password: user?.password },
    existing_socket: socket,
  }).catch((error: Error) => {
    throw /authenticat/i.test(error.message) ? createProxyLoginError(proxy) : createTunnelError(proxy, target);
  });
}

/** `socket` is connected to `proxy`. The caller destroys it on rejection, and when `signal` aborts. */
export async function openTunnel(socket: Socket, proxy: URL, target: Address, signal: AbortSignal): Promise<Socket> {
  try {
    const tunnel = await secureProxySocket(socket, proxy, signal);
    await (isSocksProxy(proxy) ? sendSocksRequest : sendConnectRequest)(tunnel, proxy, target);
    return tunnel;
  } catch (error) {
    throw toNetworkError(formatProxyName(proxy), error);
  }
}
