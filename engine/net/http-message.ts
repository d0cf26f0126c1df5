import type { IncomingHttpHeaders } from "node:http";

export interface HttpRequest {
  /** On the client's own origin. A user and password in it are sent as basic authentication. */
  url: URL;
  /** Segments to append to the path of `url`. Each is percent-encoded. */
  path?: string[];
  /** Undefined values are omitted. */
  query?: Record<string, string | number | undefined>;
  /** Default: POST if there is a body, otherwise GET. */
  method?: "GET" | "HEAD" | "POST" | "DELETE";
  headers?: Record<string, string>;
  body?: string;
  /** A binary body, instead of `body`. Set `method` too. */
  bytes?: Uint8Array;
  json?: object;
  form?: Record<string, string>;
  /** Query parameters to remove on a redirect to another origin. */
  secretParameters?: string[];
  /** Fails a redirect that would send the body to another origin. */
  hasSecretBody?: boolean;
  /** Repeats the whole request, with its credentials, at any origin, except from https to http. For Vault standbys. */
  trustsRedirects?: boolean;
  /** Keeps only the lines of the response that contain this text, which allows a larger response. */
  lineFilter?: string;
  /** A response above 1 MiB is reused for the identical requests of the next second. */
  reusesLargeResponse?: boolean;
}

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}
