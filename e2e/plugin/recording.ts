// The API server's responses to the plugin on a cluster that ran KEDA, and a server that gives them again.
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { getRepoPath } from "../harness/paths.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { LOOPBACK } from "../harness/process/ports.ts";

export interface RecordedExchange {
  status: number;
  body: unknown;
}

/** By "METHOD PATH". */
export type Recording = Record<string, RecordedExchange & { at: number }>;

export const RECORDING_FILE: string = getRepoPath("e2e/plugin/testdata/keda-2.20.json");
export const RECORDED_NAMESPACE = "shop";

/** Serves plain HTTP on loopback, as `kubectl proxy` does, and gives the path of a kubeconfig for it. */
export async function serveApi(
  getResponse: (method: string, path: string, body: unknown) => RecordedExchange | Promise<RecordedExchange>,
): Promise<string> {
  const server = createServer(async (request, response) => {
    const sent = request.method === "GET" ? undefined : await json(request).catch(() => undefined);
    const { status, body } = await getResponse(request.method ?? "", request.url ?? "", sent);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await new Promise<void>((resolve) => server.listen(0, LOOPBACK, resolve).unref());
  const path = join(createScratchDir("api"), "kubeconfig");
  const config = {
    "current-context": "api",
    clusters: [{ name: "api", cluster: { server: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}` } }],
    contexts: [{ name: "api", context: { cluster: "api", namespace: RECORDED_NAMESPACE } }],
  };
  writeFileSync(path, JSON.stringify(config));
  return path;
}

/** Every time in a response is moved on, so that it is as old now as it was when it was recorded. */
export function replayResponse(recording: Recording, method: string, path: string): RecordedExchange {
  const found = recording[`${method} ${path}`];
  if (!found) return { status: 501, body: { message: `not in the recording: ${method} ${path}` } };
  const moved = JSON.stringify(found.body).replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) =>
    new Date(Date.parse(time) + Date.now() - found.at).toISOString(),
  );
  return { status: found.status, body: JSON.parse(moved) };
}
