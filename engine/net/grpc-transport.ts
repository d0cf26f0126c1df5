import { once } from "node:events";
import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import { CallCredentials, ChannelCredentials, type experimental } from "@grpc/grpc-js";
import type { Address } from "./address.ts";
import { toNetworkError } from "./network-error.ts";
import { formatProxyName, openTunnel, startTls } from "./proxy-tunnel.ts";
import type { TlsOptions } from "./tls.ts";

/**
 * Owns the sockets of one channel. With its stock credentials, grpc-js never closes a socket whose handshake hangs,
 * loses the cause of a TLS failure, and cannot use TLS with an IP address. No channel option exposes the socket, so
 * this implements the abstract `ChannelCredentials`, whose methods grpc-js marks as experimental.
 */
export class GrpcTransport extends ChannelCredentials {
  /** The first error on any socket. */
  failure: Error | undefined;
  #hasTunnel = false;
  readonly #sockets = new Set<Socket>();
  readonly #abortController = new AbortController();

  /** With `tunnel`, the channel's own address is that of the proxy. */
  constructor(
    private readonly tls: (TlsOptions & { serverName: string }) | undefined,
    private readonly tunnel?: { proxy: URL; target: Address },
  ) {
    super();
  }

  /** A closed channel may still try to reconnect, so this also rejects every later socket. */
  destroy(): void {
    this.failure ??= new Error("socket closed");
    this.#abortController.abort();
    for (const socket of this.#sockets) socket.destroy();
  }

  _isSecure(): boolean {
    return this.tls !== undefined;
  }

  _equals(other: ChannelCredentials): boolean {
    return other === this;
  }

  _createSecureConnector(): experimental.SecureConnector {
    return {
      connect: async (socket) => ({
        socket: await this.#startTls(await this.#openTunnel(this.#trackSocket(socket))),
        secure: this._isSecure(),
      }),
      waitForReady: async () => this.#abortController.signal.throwIfAborted(),
      getCallCredentials: () => CallCredentials.createEmpty(),
      destroy: () => {},
    };
  }

  /** Records a failure of grpc-js's own TCP connection, which with a tunnel is the connection to the proxy. */
  recordConnectionLoss(error: Error): void {
    const isProxyFailure = this.tunnel && !this.#hasTunnel;
    this.failure ??= isProxyFailure ? toNetworkError(formatProxyName(this.tunnel.proxy), error) : error;
  }

  async #openTunnel(socket: Socket): Promise<Socket> {
    if (!this.tunnel) return socket;
    try {
      const tunnel = await openTunnel(socket, this.tunnel.proxy, this.tunnel.target, this.#abortController.signal);
      this.#hasTunnel = true;
      return tunnel === socket ? socket : this.#trackSocket(tunnel);
    } catch (error) {
      this.failure = error as Error;
      socket.destroy();
      throw error;
    }
  }

  #trackSocket(socket: Socket): Socket {
    this.#abortController.signal.throwIfAborted();
    this.#sockets.add(socket);
    socket.once("close", () => this.#sockets.delete(socket));
    return socket.on("error", (error) => {
      this.failure ??= error;
    });
  }

  async #startTls(socket: Socket): Promise<Socket> {
    // Bun's HTTP/2 client rejects a TLS socket without the h2 protocol, such as a tunnel through an HTTPS proxy.
    if (!this.tls) return socket instanceof TLSSocket ? Object.assign(socket, { alpnProtocol: "h2" }) : socket;
    const { serverName, ...options } = this.tls;
    const secured = startTls(socket, serverName, { ...options, ALPNProtocols: ["h2"] });
    await once(this.#trackSocket(secured), "secureConnect", { signal: this.#abortController.signal });
    return secured;
  }
}
