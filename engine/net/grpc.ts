import { Client, Metadata, type MethodDefinition, type ServiceError, status } from "@grpc/grpc-js";
import { type Address, formatAddress } from "./address.ts";
import { assertProxyTargetAllowed, resolveAllowedAddress } from "./egress-policy.ts";
import { GrpcTransport } from "./grpc-transport.ts";
import { toNetworkError } from "./network-error.ts";
import { findProxy, getUrlAddress } from "./proxy.ts";
import { formatProxyName } from "./proxy-tunnel.ts";
import { type ClosableConnection, withAbortHandler } from "./reconnecting-connection.ts";
import { buildTlsOptions } from "./tls.ts";

export interface GrpcSettings {
  address: Address;
  tls: Parameters<typeof buildTlsOptions>[0] | undefined;
  /** The TLS server name and HTTP/2 authority, if it is not `address.host`. */
  serverName?: string;
  allowLinkLocal: boolean;
}

type GrpcMethod<In, Out> = Pick<MethodDefinition<In, Out>, "path" | "requestSerialize" | "responseDeserialize">;

/** The details with which grpc-js reports a lost connection, as opposed to a server that responds UNAVAILABLE. */
const CONNECTION_LOST = /^(No connection established|Connection dropped|Name resolution|read E|Write error)/;

/** True for a call that ended with a status. Its `details` may quote secrets. Any other error is a network error. */
export function isGrpcStatusError(error: unknown): error is ServiceError {
  return error instanceof Error && "details" in error && "metadata" in error;
}

export class GrpcChannel implements ClosableConnection {
  lastResponseAt = 0;
  readonly #streams = new Set<{ cancel(): void }>();

  constructor(
    private readonly client: Client,
    private readonly transport: GrpcTransport,
  ) {}

  isOpen(): boolean {
    return !this.transport.failure;
  }

  close(): void {
    this.transport.destroy();
    for (const stream of this.#streams) stream.cancel();
    this.client.close();
  }

  async request<Request, Response>(
    { path, requestSerialize: encode, responseDeserialize: decode }: GrpcMethod<Request, Response>,
    request: Request,
    signal: AbortSignal,
    headers: Record<string, string> = {},
  ): Promise<Response> {
    signal.throwIfAborted();
    if (this.transport.failure) throw this.transport.failure;
    const { promise, resolve, reject } = Promise.withResolvers<Response>();
    const metadata = Metadata.fromHttp2Headers(headers);
    const call = this.client.makeUnaryRequest(path, encode, decode, request, metadata, (error, response) => {
      if (error) return reject(this.#recordFailure(error));
      this.lastResponseAt = performance.now();
      resolve(response as Response);
    });
    return withAbortHandler(signal, call.cancel.bind(call), () => promise);
  }

  /** Resolves when the server ends the stream. */
  async subscribe<Request, Response>(
    { path, requestSerialize: encode, responseDeserialize: decode }: GrpcMethod<Request, Response>,
    request: Request,
    signal: AbortSignal,
    onMessage: (message: Response) => void,
    headers: Record<string, string> = {},
  ): Promise<void> {
    signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const stream = this.client.makeServerStreamRequest(
      path,
      encode,
      decode,
      request,
      Metadata.fromHttp2Headers(headers),
    );
    stream.on("data", onMessage).on("end", resolve);
    this.#streams.add(stream.on("error", (error: ServiceError) => reject(this.#recordFailure(error))));
    const ended = promise.finally(() => this.#streams.delete(stream));
    await withAbortHandler(signal, stream.cancel.bind(stream), () => ended);
  }

  /** Returns the network error if the connection is lost, and otherwise `error`. */
  #recordFailure(error: ServiceError): Error {
    const isLost = error.code === status.UNAVAILABLE && CONNECTION_LOST.test(error.details);
    if (isLost) this.transport.recordConnectionLoss(new Error(error.details));
    return this.transport.failure ?? error;
  }
}

/** Returns the IP address and port of the TCP connection. */
async function resolveNextHop(settings: GrpcSettings, proxy: URL | undefined, signal: AbortSignal): Promise<Address> {
  const { address, allowLinkLocal } = settings;
  if (!proxy) return { ...address, host: await resolveAllowedAddress(address, allowLinkLocal, signal) };
  await assertProxyTargetAllowed(address.host, allowLinkLocal);
  const proxyAddress = getUrlAddress(proxy);
  const host = await resolveAllowedAddress(proxyAddress, true, signal).catch((error: unknown) => {
    throw toNetworkError(formatProxyName(proxy), error);
  });
  return { ...proxyAddress, host };
}

/**
 * The channel is bound to the IP address that the egress policy allowed. Use it in a `ReconnectingConnection`: a new
 * channel resolves the name again, and skips gRPC's backoff of up to two minutes.
 */
export async function createGrpcChannel(settings: GrpcSettings, signal: AbortSignal): Promise<GrpcChannel> {
  const { address, tls, serverName = address.host } = settings;
  // As in grpc-go, HTTPS_PROXY applies to plaintext channels too.
  const url = URL.parse(`https://${formatAddress(address)}`);
  const proxy = url ? findProxy(url) : undefined;
  const transport = new GrpcTransport(
    tls && { ...buildTlsOptions(tls), serverName },
    proxy && { proxy, target: address },
  );
  const client = new Client(`dns:${formatAddress(await resolveNextHop(settings, proxy, signal))}`, transport, {
    "grpc.default_authority": tls && serverName !== address.host ? serverName : formatAddress(address),
    "grpc.enable_http_proxy": 0,
    "grpc.enable_channelz": 0,
    "grpc.service_config_disable_resolution": 1,
    "grpc.use_local_subchannel_pool": 1,
  });
  return new GrpcChannel(client, transport);
}
