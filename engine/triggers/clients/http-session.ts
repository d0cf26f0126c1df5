import type { z } from "zod";
import type { HttpRequest, HttpResponse, StatusRemediations } from "../../net/http.ts";
import type { TlsValues } from "../../net/tls.ts";
import type { ScalerContext } from "../definition.ts";

export type Authenticator = (
  request: HttpRequest,
  context: ScalerContext,
  signal: AbortSignal,
) => HttpRequest | Promise<HttpRequest>;

export interface HttpConnection {
  /** The default `url` of each request. */
  url: URL;
  tls?: TlsValues;
  /** Applied to each request, in order. */
  auth?: Authenticator[];
  /** For a whole read. Unset or 0: the controller's default. */
  timeoutMs?: number;
  /** For each request of a read that sends many. */
  requestTimeoutMs?: number;
}

/** The client for one read. Its requests are authenticated, and are aborted when the read times out. */
export interface HttpSession {
  endpoint: string;
  /** Resolves for any status. */
  send(request?: Partial<HttpRequest>): Promise<HttpResponse>;
  /** Throws unless the status is 2xx and the body matches `schema`, whose description names it in the error. */
  parseJson<T>(response: HttpResponse, schema: z.ZodType<T>, remediations?: StatusRemediations): T;
}
