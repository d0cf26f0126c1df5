import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { createServer as createTlsServer, type TlsOptions } from "node:tls";
import { LOOPBACK, reservePort } from "./process/ports.ts";

export interface TcpProxy {
  port: number;
  /** `url` with its host and port replaced by the proxy's. */
  route(url: string): string;
  /** Drops every connection, and each new one, until `restore`. */
  dropConnections(): void;
  /** Discards all traffic and closes nothing. Affected connections stay half-open even after `restore`. */
  hang(): void;
  /** Forwards new connections again. */
  restore(): void;
  /** The number of open client connections. */
  countOpenConnections(): number;
  /** Connections accepted since the start. */
  countTotalConnections(): number;
  stop(): Promise<void>;
}

/** A TCP proxy to a loopback port, for network fault injection. `onSent` receives the data that clients send. */
export async function startProxy(targetPort: number, onSent?: (data: Buffer) => void): Promise<TcpProxy> {
  let mode: "open" | "drop" | "hang" = "open";
  let total = 0;
  const links = new Map<Socket, { discardTraffic(): void }>();

  const server = createServer({ noDelay: true }, (client) => {
    total++;
    client.on("error", () => {});
    if (mode === "drop") return void client.destroy();
    const upstream = mode === "open" ? connect({ port: targetPort, host: LOOPBACK, noDelay: true }) : undefined;
    const closeClient = (): void => void client.end();
    upstream?.on("error", () => {}).on("close", closeClient);
    client.on("close", () => {
      links.delete(client);
      upstream?.destroy();
    });
    links.set(client, {
      discardTraffic() {
        upstream?.off("close", closeClient).unpipe().resume();
        client.unpipe().resume();
      },
    });
    if (onSent) client.on("data", onSent);
    if (upstream) client.pipe(upstream).pipe(client);
    else client.resume();
  });
  const port = await reservePort();
  await once(server.listen(port, LOOPBACK), "listening");

  function dropConnections(): void {
    mode = "drop";
    for (const client of links.keys()) client.destroy();
  }
  return {
    port,
    route: (url) => Object.assign(new URL(url), { hostname: LOOPBACK, port: String(port) }).href,
    dropConnections,
    hang() {
      mode = "hang";
      for (const link of links.values()) link.discardTraffic();
    },
    restore() {
      mode = "open";
    },
    countOpenConnections: () => links.size,
    countTotalConnections: () => total,
    async stop() {
      dropConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

/** Terminates TLS in front of a loopback port, and returns its own port. `onConnect` receives each client's SNI name. */
export async function startTlsProxy(
  targetPort: number,
  options: TlsOptions,
  onConnect?: (serverName: unknown) => void,
): Promise<number> {
  const server = createTlsServer(options, (client) => {
    onConnect?.(client.servername);
    const upstream = connect(targetPort, LOOPBACK).on("error", () => client.destroy());
    client.on("error", () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  });
  const port = await reservePort();
  await once(server.listen(port, LOOPBACK), "listening");
  return port;
}

/** Like a Service with no readiness check: sends each new connection to the next of `addresses` (loopback `host:port`). */
export async function startRoundRobinProxy(
  addresses: string[],
  listenHost: string = LOOPBACK,
  listenPort?: number,
): Promise<{ address: string } & Disposable> {
  const clients = new Set<Socket>();
  let connectionCount = 0;
  const server = createServer({ noDelay: true }, (client) => {
    const [host, port] = (addresses[connectionCount++ % addresses.length] as string).split(":");
    const upstream = connect({ host, port: Number(port), noDelay: true });
    clients.add(client);
    upstream.on("error", () => {}).on("close", () => client.end());
    client.on("error", () => {});
    client.on("close", () => {
      clients.delete(client);
      upstream.destroy();
    });
    client.pipe(upstream).pipe(client);
  });
  const port = listenPort ?? (await reservePort());
  await once(server.listen(port, listenHost), "listening");
  return {
    address: `${listenHost}:${port}`,
    [Symbol.dispose]() {
      for (const client of clients) client.destroy();
      server.close();
    },
  };
}
