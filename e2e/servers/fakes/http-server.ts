// A fake HTTP server on loopback, for a service that cannot run here.
import http, { type IncomingHttpHeaders, type RequestListener } from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import type { KeyPair } from "../../harness/pki.ts";
import { LOOPBACK, reservePort } from "../../harness/process/ports.ts";

export interface RecordedRequest {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
}

export interface FakeResponse {
  status?: number;
  headers?: Record<string, string>;
  /** A non-string body is sent as JSON. */
  body?: unknown;
}

export interface FakeServer {
  url: string;
  port: number;
  requests: RecordedRequest[];
}

export async function startFakeServer(
  respond: (request: RecordedRequest) => FakeResponse | Promise<FakeResponse>,
  tls?: KeyPair,
): Promise<FakeServer> {
  const port = await reservePort();
  const url = `${tls ? "https" : "http"}://${LOOPBACK}:${port}`;
  const requests: RecordedRequest[] = [];
  const handleRequest: RequestListener = async (request, response) => {
    const { method = "", headers } = request;
    const received = { method, headers, url: new URL(request.url ?? "", url), body: await text(request) };
    requests.push(received);
    const { status = 200, body = "", ...rest } = await respond(received);
    const isText = typeof body === "string";
    response.writeHead(status, { "content-type": isText ? "text/plain" : "application/json", ...rest.headers });
    response.end(isText ? body : JSON.stringify(body));
  };
  const server = tls ? https.createServer(tls, handleRequest) : http.createServer(handleRequest);
  await new Promise<void>((resolve) => server.listen(port, LOOPBACK, resolve).unref());
  return { url, port, requests };
}
