import { LRUCache } from "lru-cache";
import { acquireHttp, type HttpClient, type HttpRequest, type HttpResponse } from "../../net/http.ts";
import { CONNECTIVITY_HINT } from "../../net/network-error.ts";
import { getEndpoint } from "../../net/url.ts";
import type { ClientHandle } from "../../util/client-cache.ts";
import { TriggerError } from "../../util/errors.ts";
import { runWithTimeout } from "../../util/timing.ts";
import type { Scaler, ScalerContext } from "../definition.ts";
import { createHttpSession } from "./http-scaler.ts";
import type { HttpService, ServiceConnection, ServiceReader } from "./http-service.ts";
import type { HttpSession } from "./http-session.ts";

/** The least recently used client is released beyond this, because discovered nodes change address. */
const MAX_ORIGINS = 512;

/** The scaler holds the shared client of each origin that it has used until it is closed. */
export function createHttpServiceScaler(
  connection: ServiceConnection,
  context: ScalerContext,
  { read, readInFlight }: ServiceReader,
): Scaler {
  const clients = new LRUCache<string, ClientHandle<HttpClient>>({
    max: MAX_ORIGINS,
    dispose: (handle) => handle.release(),
  });
  let isClosed = false;

  function acquireClient(url: URL): HttpClient {
    if (isClosed) throw new TriggerError("unavailable", "the trigger was closed");
    const handle = clients.get(url.origin) ?? acquireHttp(url, connection.tls ?? {}, context);
    clients.set(url.origin, handle);
    return handle.value;
  }

  async function sendRequest(request: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
    const client = acquireClient(request.url);
    const { requestTimeoutMs } = connection;
    if (!requestTimeoutMs) return client.send(request, signal);
    const throwTimeout = (): never => {
      const message = `${client.endpoint} did not respond within ${requestTimeoutMs / 1000}s`;
      throw new TriggerError("timeout", message, { remediation: CONNECTIVITY_HINT });
    };
    return runWithTimeout(
      requestTimeoutMs,
      (requestSignal) => client.send(request, AbortSignal.any([signal, requestSignal])),
      throwTimeout,
    );
  }

  function createService(readSignal: AbortSignal): HttpService {
    const openSession = (url: URL, signal = readSignal): HttpSession =>
      createHttpSession({ endpoint: getEndpoint(url), send: sendRequest }, { ...connection, url }, context, signal);
    return { ...openSession(connection.url), signal: readSignal, openSession };
  }

  return {
    endpoint: getEndpoint(connection.url),
    timeoutMs: connection.timeoutMs,
    read: (signal) => read(createService(signal)),
    readInFlight: readInFlight && ((signal) => readInFlight(createService(signal))),
    close() {
      isClosed = true;
      clients.clear();
    },
  };
}
