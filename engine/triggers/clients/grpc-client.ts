// Unary calls on a gRPC channel that triggers with equal settings share.
import { type MethodDefinition, status } from "@grpc/grpc-js";
import { formatAddress } from "../../net/address.ts";
import { createGrpcChannel, type GrpcChannel, type GrpcSettings, isGrpcStatusError } from "../../net/grpc.ts";
import { toNetworkError } from "../../net/network-error.ts";
import { ReconnectingConnection } from "../../net/reconnecting-connection.ts";
import { ClientCache } from "../../util/client-cache.ts";
import { TriggerError, type TriggerErrorCode } from "../../util/errors.ts";
import type { ScalerContext } from "../definition.ts";

const CODES_BY_STATUS: Partial<Record<status, TriggerErrorCode>> = {
  [status.INVALID_ARGUMENT]: "invalid-config",
  [status.NOT_FOUND]: "not-found",
  [status.PERMISSION_DENIED]: "forbidden",
  [status.RESOURCE_EXHAUSTED]: "rate-limited",
  [status.UNIMPLEMENTED]: "invalid-config",
  [status.UNAUTHENTICATED]: "unauthenticated",
};

const connections = new ClientCache<ReconnectingConnection<GrpcChannel>>();

export interface GrpcClient {
  endpoint: string;
  /** Throws a `TriggerError`, without the server's error text. */
  callMethod<Response>(
    method: MethodDefinition<object, Response>,
    request: object,
    signal: AbortSignal,
    headers?: Record<string, string>,
  ): Promise<Response>;
  release(): void;
}

export function acquireGrpcClient(
  target: Pick<GrpcSettings, "address" | "tls">,
  { allowLinkLocal, owner }: ScalerContext,
): GrpcClient {
  const settings = { ...target, allowLinkLocal };
  const endpoint = formatAddress(target.address);
  const { value: connection, release } = connections.acquire(
    [settings, owner.namespace],
    () => new ReconnectingConnection((signal) => createGrpcChannel(settings, signal)),
  );
  const throwTriggerError = (error: unknown): never => {
    if (!isGrpcStatusError(error)) throw toNetworkError(endpoint, error);
    const message = `${endpoint} returned gRPC status ${status[error.code] ?? error.code}`;
    throw new TriggerError(CODES_BY_STATUS[error.code] ?? "unavailable", message);
  };
  return {
    endpoint,
    callMethod: (method, request, signal, headers) =>
      connection.use(signal, (channel) => channel.request(method, request, signal, headers)).catch(throwTriggerError),
    release,
  };
}
