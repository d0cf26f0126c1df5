// Binds Hono apps to ports.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { getErrorMessage } from "../../engine/util/messages.ts";
import type { KeyPair } from "../certificates/rotation.ts";

type Handler = Parameters<typeof getRequestListener>[0];

export interface ListenAddress {
  /** Unset: every interface. */
  host?: string;
  port: number;
}

export const LOOPBACK = "127.0.0.1";

// Longer than the API server keeps an idle connection, so that we never close one as it sends a review.
const KEEP_ALIVE_MS = 120_000;
const CLOSE_TIMEOUT_MS = 2000;

function createRequestListener(handler: Handler): http.RequestListener {
  // The adapter would read each body as a stream and write it in parts, which adds about 0.2 ms to a review.
  const respondInOneWrite: Handler = async (request, bindings) => {
    const response = (await handler(request, bindings)) as Response;
    const body = await response.bytes();
    const headers = { ...Object.fromEntries(response.headers), "content-length": body.length };
    (bindings as HttpBindings).outgoing.writeHead(response.status, headers).end(body);
    return RESPONSE_ALREADY_SENT;
  };
  // Triggers and cloud SDKs use the global Request and Response too.
  return getRequestListener(respondInOneWrite, { overrideGlobalObjects: false });
}

async function startListening(server: http.Server, address: ListenAddress): Promise<void> {
  await once(server.listen(address), "listening").catch((error) => {
    throw new Error(`cannot listen on port ${address.port}: ${getErrorMessage(error)}`);
  });
}

export function listenPlain(handler: Handler, address: ListenAddress): Promise<void> {
  return startListening(http.createServer(createRequestListener(handler)), address);
}

export interface TlsIdentity extends KeyPair {
  /** Set: clients are asked for a certificate, and one that this CA signed makes their socket `authorized`. */
  ca?: string;
}

export class TlsListener {
  readonly #server: https.Server;
  #identity: TlsIdentity;
  #isDraining = false;

  constructor(handler: Handler, identity: TlsIdentity, requestCert: boolean) {
    const listener = createRequestListener(handler);
    this.#identity = identity;
    this.#server = https.createServer({ ...identity, requestCert, rejectUnauthorized: false }, (request, response) => {
      if (this.#isDraining) response.setHeader("connection", "close");
      listener(request, response);
    });
    this.#server.keepAliveTimeout = KEEP_ALIVE_MS;
  }

  listen(address: ListenAddress): Promise<void> {
    return startListening(this.#server, address);
  }

  /** Applies to new connections only. */
  setIdentity(identity: TlsIdentity): void {
    if (identity.cert === this.#identity.cert && identity.ca === this.#identity.ca) return;
    this.#server.setSecureContext(identity);
    this.#identity = identity;
  }

  /** Keeps serving, but closes each connection after its response, so that clients reconnect to another replica. */
  drain(): void {
    this.#isDraining = true;
  }

  /** Lets requests in flight finish. */
  async close(): Promise<void> {
    await Promise.race([new Promise((resolve) => this.#server.close(resolve)), sleep(CLOSE_TIMEOUT_MS)]);
  }
}
