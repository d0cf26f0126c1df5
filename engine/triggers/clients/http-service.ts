import type { MetricSample } from "../definition.ts";
import type { InFlightUnavailable, InFlightWork } from "../in-flight.ts";
import type { HttpConnection, HttpSession } from "./http-session.ts";

export interface ServiceConnection extends HttpConnection {
  /** The timeout of each request, so that one unresponsive node does not use up the read's `timeoutMs`. */
  requestTimeoutMs?: number;
}

/** The session for the connection's `url`. */
export interface HttpService extends HttpSession {
  /** Aborts when the read times out. */
  signal: AbortSignal;
  /** A session for another URL, with the same TLS settings and authentication. `signal` defaults to the read's. */
  openSession(url: URL, signal?: AbortSignal): HttpSession;
}

export interface ServiceReader {
  read(service: HttpService): Promise<MetricSample>;
  readInFlight?(service: HttpService): Promise<InFlightWork | InFlightUnavailable>;
}
