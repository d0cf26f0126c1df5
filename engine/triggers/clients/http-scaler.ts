import { acquireHttp, type HttpClient, type HttpRequest, parseResponse } from "../../net/http.ts";
import { TriggerError } from "../../util/errors.ts";
import { runWithTimeout } from "../../util/timing.ts";
import type { MetricSample, Scaler, ScalerContext } from "../definition.ts";
import type { HttpConnection, HttpSession } from "./http-session.ts";

export function createHttpSession(
  client: Pick<HttpClient, "endpoint" | "send">,
  { url, auth = [], requestTimeoutMs }: HttpConnection,
  context: ScalerContext,
  signal: AbortSignal,
): HttpSession {
  const { endpoint } = client;
  return {
    endpoint,
    async send(options) {
      let request: HttpRequest = { url, ...options };
      for (const authenticate of auth) request = await authenticate(request, context, signal);
      if (!requestTimeoutMs) return client.send(request, signal);
      const throwTimeout = (): never => {
        throw new TriggerError("timeout", `${endpoint} did not respond within ${requestTimeoutMs / 1000}s`);
      };
      return runWithTimeout(
        requestTimeoutMs,
        (own) => client.send(request, AbortSignal.any([signal, own])),
        throwTimeout,
      );
    },
    parseJson: (response, schema, remediations) => parseResponse(endpoint, response, schema, remediations),
  };
}

/** Holds the shared client for the origin of `url` until it is closed. */
export function openHttpConnection(
  connection: HttpConnection,
  context: ScalerContext,
): { endpoint: string; createSession(signal: AbortSignal): HttpSession; close(): void } {
  const { value: client, release } = acquireHttp(connection.url, connection.tls ?? {}, context);
  const createSession = (signal: AbortSignal): HttpSession => createHttpSession(client, connection, context, signal);
  return { endpoint: client.endpoint, createSession, close: release };
}

export function createHttpScaler(
  connection: HttpConnection,
  context: ScalerContext,
  read: (http: HttpSession, signal: AbortSignal) => Promise<MetricSample>,
): Scaler {
  const { endpoint, createSession, close } = openHttpConnection(connection, context);
  const timeoutMs = connection.timeoutMs || undefined;
  return { endpoint, timeoutMs, read: (signal) => read(createSession(signal), signal), close };
}
