// Sends a continuous stream of admission reviews, and records each response that a working webhook would not return.

import { sleep, TEST_TIMEOUT_MS, waitUntil } from "../harness/assertions/wait.ts";
import type { Cluster } from "../harness/cluster/cluster-client.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";

const REQUEST_INTERVAL_MS = 50;

export interface ReviewLoad extends Disposable {
  /** Waits for one more round of reviews, stops, and returns the unexpected responses. */
  finish(): Promise<string[]>;
}

/**
 * Each round is a dry run of a valid object that only the mutating webhook can make valid, and of an object that the
 * validating webhook must deny. So an unreachable webhook is detected under either `failurePolicy`.
 */
export async function startReviewLoad(cluster: Cluster): Promise<ReviewLoad> {
  const namespace = await cluster.createNamespace("reviews");
  await namespace.apply(buildWorkload("app"));
  const path = `${getApiPath("ScaledObject", namespace.name)}?dryRun=All`;
  // The schema requires a string for desiredReplicas.
  const metadata = { timezone: "UTC", start: "0 8 * * *", end: "0 18 * * *", desiredReplicas: 2 };
  const triggers = [{ type: "cron", metadata }];
  const valid = buildScaledObject("app", { triggers });
  // No rule in the schema knows the time zones.
  const invalid = buildScaledObject("app", {
    triggers: [{ type: "cron", metadata: { ...metadata, timezone: "Mars/Olympus" } }],
  });

  async function sendRound(): Promise<void> {
    await cluster.api.post(path, valid);
    const { status, body } = await cluster.api.request("POST", path, invalid);
    if (!/denied the request.*timezone/s.test(body.message)) {
      throw new Error(`Expected a denial, got ${status} ${body.message}`);
    }
  }

  // The API server may not have loaded a webhook configuration that was created moments ago.
  await waitUntil(sendRound);
  const failures: string[] = [];
  const controller = new AbortController();
  const signal = AbortSignal.any([controller.signal, AbortSignal.timeout(TEST_TIMEOUT_MS)]);
  const recordRound = (): Promise<void> =>
    sendRound().catch((error) => void failures.push(`${new Date().toISOString()} ${error.message}`));
  const loop = (async () => {
    while (!signal.aborted) {
      await recordRound();
      await sleep(REQUEST_INTERVAL_MS);
    }
  })();
  return {
    [Symbol.dispose]: () => controller.abort(),
    async finish() {
      controller.abort();
      await loop;
      await recordRound();
      return failures;
    },
  };
}
