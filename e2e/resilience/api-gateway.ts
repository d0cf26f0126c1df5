// Stands between keda-ts and the real API server, to throttle it, delay a request or expire its watches.
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import { Agent, request } from "node:https";
import { buffer } from "node:stream/consumers";
import type { LocalCluster } from "../harness/cluster/cluster.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";

/** Sends a copy of a delayed request and returns its status code. With `respond`, the client receives the response. */
export type SendDelayedRequest = (options?: { respond: boolean }) => Promise<number>;

export interface ApiGateway {
  kubeconfig: string;
  /** While set, every request gets a 429. */
  isThrottling: boolean;
  throttled: number;
  /** Requests other than reads, as "METHOD PATH". */
  writes: string[];
  /** Stops passing on the events of the watches that are open. The result ends each with a 410. */
  stallWatches(): () => number;
  /** Withholds the next request that equals "METHOD PATH", and resolves once its body has been received. */
  delayNextRequest(requestLine: string): Promise<SendDelayedRequest>;
}

const EXPIRED = { type: "ERROR", object: { kind: "Status", code: 410, message: "too old resource version" } };

export async function startApiGateway(cluster: LocalCluster): Promise<ApiGateway> {
  const { cert, key } = await cluster.ca.issueClient("gateway", ["system:masters"]);
  const upstream = { agent: new Agent({ keepAlive: true }), ca: cluster.ca.cert, cert, key };
  const watches = new Map<ServerResponse, () => void>();
  const delays = new Map<string, (send: SendDelayedRequest) => void>();
  const port = await reservePort();
  const gateway: ApiGateway = {
    kubeconfig: cluster.writeKubeconfig({ server: `http://${LOOPBACK}:${port}` }),
    isThrottling: false,
    throttled: 0,
    writes: [],
    delayNextRequest: (requestLine) => new Promise((resolve) => delays.set(requestLine, resolve)),
    stallWatches() {
      const stalled = [...watches];
      for (const [, stall] of stalled) stall();
      return () => stalled.map(([response]) => response.end(`${JSON.stringify(EXPIRED)}\n`)).length;
    },
  };

  const server = createServer(async (incoming, response) => {
    const { method, url = "", headers } = incoming;
    if (gateway.isThrottling) {
      gateway.throttled++;
      response.writeHead(429, { "retry-after": "1" }).end(JSON.stringify({ message: "Too many requests" }));
      return;
    }
    if (method !== "GET") gateway.writes.push(`${method} ${url}`);
    const onDelayed = delays.get(`${method} ${url}`);
    if (onDelayed) {
      delays.delete(`${method} ${url}`);
      const body = await buffer(incoming);
      onDelayed(async (options) => {
        const [result] = await once(
          request(cluster.server + url, { ...upstream, method, headers }).end(body),
          "response",
        );
        const resultBody = await buffer(result);
        if (options?.respond) response.writeHead(result.statusCode).end(resultBody);
        return result.statusCode;
      });
      return;
    }
    const outgoing = request(cluster.server + url, { ...upstream, method, headers }, (result) => {
      response.writeHead(result.statusCode ?? 502, { "content-type": "application/json" }).flushHeaders();
      result.on("error", () => {}).pipe(response);
      if (!url.includes("watch=true")) return;
      watches.set(response, () => result.unpipe().resume());
      response.on("close", () => watches.delete(response) && result.destroy());
    });
    incoming.pipe(outgoing.on("error", () => response.destroy()));
  });
  await once(server.listen(port, LOOPBACK), "listening");
  return gateway;
}
