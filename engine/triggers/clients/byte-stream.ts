// A TCP or TLS connection for a request-response binary protocol, under the egress policy and a response size limit.
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import type { Address } from "../../net/address.ts";
import { getEgressSocketOptions } from "../../net/egress-policy.ts";
import { startTls } from "../../net/proxy-tunnel.ts";
import { type ClosableConnection, withAbortHandler } from "../../net/reconnecting-connection.ts";
import { buildTlsOptions, type TlsValues } from "../../net/tls.ts";
import { TriggerError } from "../../util/errors.ts";
import { MAX_RESPONSE_MIB } from "./sql.ts";

export interface StreamSettings {
  address: Address;
  tls: TlsValues | undefined;
  allowLinkLocal: boolean;
}

const MAX_RESPONSE_BYTES = MAX_RESPONSE_MIB * 2 ** 20;

export function createProtocolError(endpoint: string): TriggerError {
  const remediation = "check the port and the TLS settings";
  return new TriggerError("invalid-response", `${endpoint} sent an invalid response`, { remediation });
}

export class ByteStream implements ClosableConnection {
  #buffer: Buffer = Buffer.alloc(0);
  #receivedCount = 0;
  #failure: Error | undefined;
  #notifyReader = (): void => {};

  constructor(
    readonly endpoint: string,
    private readonly socket: Socket,
  ) {
    socket.on("error", (error) => this.#fail(error));
    socket.on("close", () => this.close()).on("end", () => this.close());
    socket.on("data", (chunk: Buffer) => {
      this.#receivedCount += chunk.length;
      if (this.#receivedCount > MAX_RESPONSE_BYTES) return this.#fail(this.#createSizeError());
      this.#buffer = Buffer.concat([this.#buffer, chunk]);
      this.#notifyReader();
    });
  }

  isOpen(): boolean {
    return !this.#failure;
  }

  close(): void {
    this.#fail(new Error("socket closed"));
  }

  /** Starts a request. The size limit applies to the bytes received until the next one. */
  write(request: Uint8Array): void {
    this.#receivedCount = this.#buffer.length;
    if (!this.#failure) this.socket.write(request);
  }

  /** Resolves with exactly `length` bytes. Only one call may be pending. */
  async read(length: number): Promise<Buffer> {
    if (length > MAX_RESPONSE_BYTES) throw this.#fail(this.#createSizeError());
    while (this.#buffer.length < length) {
      if (this.#failure) throw this.#failure;
      await new Promise<void>((resolve) => {
        this.#notifyReader = resolve;
      });
    }
    const bytes = this.#buffer.subarray(0, length);
    this.#buffer = this.#buffer.subarray(length);
    return bytes;
  }

  /** Closes the stream, whose framing is now unknown, and returns the error to throw. */
  rejectResponse(): Error {
    const error = createProtocolError(this.endpoint);
    this.#fail(error);
    return error;
  }

  #createSizeError(): TriggerError {
    return new TriggerError("response-too-large", `${this.endpoint} sent more than ${MAX_RESPONSE_MIB} MiB`);
  }

  #fail(error: Error): Error {
    this.#failure ??= error;
    this.socket.destroy();
    this.#notifyReader();
    return this.#failure;
  }
}

/** Connects and runs `handshake`. The socket is closed if either fails, or `signal` aborts first. */
export async function openByteStream<T>(
  endpoint: string,
  { address, tls, allowLinkLocal }: StreamSettings,
  signal: AbortSignal,
  handshake: (stream: ByteStream) => Promise<T>,
): Promise<T> {
  const tlsOptions = tls && buildTlsOptions(tls);
  const egressOptions = getEgressSocketOptions(address.host, allowLinkLocal);
  const tcpSocket = connect({ ...address, noDelay: true, keepAlive: true, ...egressOptions }).on("error", () => {});
  let socket = tcpSocket;
  const destroySockets = (): void => {
    socket.destroy();
    tcpSocket.destroy();
  };
  try {
    return await withAbortHandler(signal, destroySockets, async () => {
      await once(tcpSocket, "connect", { signal });
      if (tlsOptions) {
        socket = startTls(tcpSocket, address.host, tlsOptions).on("error", () => {});
        await once(socket, "secureConnect", { signal });
      }
      return handshake(new ByteStream(endpoint, socket));
    });
  } catch (error) {
    destroySockets();
    throw error;
  }
}
