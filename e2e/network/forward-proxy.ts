// HTTP, HTTPS and SOCKS5 proxies that connect only to the test's own servers on loopback.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { connect, createServer, type Server } from "node:net";
import type { Duplex } from "node:stream";
import type { KeyPair } from "../harness/pki.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";

export const PROXY_LOGIN = "egress:CANARY%2F1";
const AUTHORIZATION = `Basic ${btoa(decodeURIComponent(PROXY_LOGIN))}`;

export interface ForwardProxy {
  /** `host:port` */
  address: string;
  /** The `host:port` of each authenticated request. */
  targets: string[];
}

/** The loopback port for each `host:port`. */
type Routes = Record<string, number>;

async function startListening(server: Server): Promise<string> {
  const port = await reservePort();
  await once(server.listen(port, LOOPBACK).unref(), "listening");
  return `${LOOPBACK}:${port}`;
}

function pipeToPort(client: Duplex, port: number, reply: string | Buffer): void {
  const upstream = connect(port, LOOPBACK, () => {
    client.write(reply);
    client.pipe(upstream).pipe(client);
  });
  upstream.on("error", () => client.destroy());
  client.on("close", () => upstream.destroy());
}

/** Requires PROXY_LOGIN. */
export async function startHttpProxy(routes: Routes, tls?: KeyPair): Promise<ForwardProxy> {
  const targets: string[] = [];
  const server = tls ? https.createServer(tls) : http.createServer();
  server.on("request", (request: http.IncomingMessage, response: http.ServerResponse) => {
    const { "proxy-authorization": authorization, ...headers } = request.headers;
    if (authorization !== AUTHORIZATION) return void response.writeHead(407).end("CANARY");
    const url = new URL(request.url ?? "");
    const target = `${url.hostname}:${url.port || 80}`;
    targets.push(target);
    if (!routes[target]) return void response.writeHead(403).end("CANARY");
    const options = {
      host: LOOPBACK,
      port: routes[target],
      path: url.pathname + url.search,
      method: request.method,
      headers,
    };
    request.pipe(
      http.request(options, (upstream) =>
        upstream.pipe(response.writeHead(upstream.statusCode ?? 502, upstream.headers)),
      ),
    );
  });
  server.on("connect", ({ url: target = "", headers }: http.IncomingMessage, client: Duplex) => {
    client.on("error", () => {});
    if (headers["proxy-authorization"] !== AUTHORIZATION) return void client.end("HTTP/1.1 407 CANARY\r\n\r\n");
    targets.push(target);
    const port = routes[target];
    if (port) pipeToPort(client, port, "HTTP/1.1 200 OK\r\n\r\n");
    else client.end("HTTP/1.1 403 CANARY\r\n\r\n");
  });
  return { address: await startListening(server), targets };
}

/** Takes host names only, and no login. */
export async function startSocksProxy(routes: Routes): Promise<ForwardProxy> {
  const targets: string[] = [];
  const server = createServer((client) => {
    client.on("error", () => {});
    client.once("data", () => {
      client.write(Buffer.from([5, 0]));
      client.once("data", (request: Buffer) => {
        const target = `${request.subarray(5, -2)}:${request.readUInt16BE(request.length - 2)}`;
        targets.push(target);
        const port = routes[target];
        if (port) pipeToPort(client, port, Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
        else client.end(Buffer.from([5, 2, 0, 1, 0, 0, 0, 0, 0, 0]));
      });
    });
  });
  return { address: await startListening(server), targets };
}
