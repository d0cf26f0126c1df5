// Ways to call the server as the API server, or as someone who is not the API server.
import { request } from "node:https";
import { text } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";
import { sleep } from "../harness/assertions/wait.ts";
import { getApiPath, type KubeApi } from "../harness/cluster/kube-api.ts";
import { buildScaledObject } from "../harness/cluster/objects.ts";
import { LOOPBACK } from "../harness/process/ports.ts";

export const ALWAYS = { timezone: "UTC", start: "0 0 1 1 *", end: "59 23 31 12 *", desiredReplicas: "2" };

export interface WebhookCall {
  name: string;
  port: number;
  path?: string;
  headers?: Record<string, string | string[]>;
  client?: { cert: string; key: string };
}

/** One request on a new connection, trusting what the webhook configuration `name` trusts now. */
export async function callWebhook(
  api: KubeApi,
  { name, port, path = "/", headers, client }: WebhookCall,
): Promise<{ status?: number; body: string; serial: string }> {
  const { webhooks } = await api.get(getApiPath("ValidatingWebhookConfiguration", undefined, name));
  const tls = { ca: atob(webhooks[0].clientConfig.caBundle), servername: `${name}.keda.svc` };
  return new Promise((resolve, reject) => {
    const options = { host: LOOPBACK, port, path, headers, agent: false, ...tls, cert: client?.cert, key: client?.key };
    request(options, async (response) => {
      const serial = (response.socket as TLSSocket).getPeerCertificate().serialNumber;
      resolve({ status: response.statusCode, body: await text(response), serial });
    })
      .on("error", reject)
      .end();
  });
}

/** Sends reviews one after another until the result is called, which gives how each ended. */
export function reviewContinuously(api: KubeApi, namespace: string): () => Promise<string[]> {
  const outcomes = new Set<string>();
  const object = buildScaledObject("probe", { triggers: [{ type: "cron", metadata: ALWAYS }] });
  let isRunning = true;
  const loop = (async () => {
    while (isRunning) {
      const { status, body } = await api.request("POST", `${getApiPath("ScaledObject", namespace)}?dryRun=All`, object);
      outcomes.add(status === 201 ? "admitted" : body.message);
      await sleep(50);
    }
  })();
  return async () => {
    isRunning = false;
    await loop;
    return [...outcomes];
  };
}
