// Queries the controller through the API server: creates an Explanation, watches its status, and deletes it.
import { setTimeout as sleep } from "node:timers/promises";
import { EXPLANATION_FORMAT, type Explanation } from "../../engine/api/explanation.ts";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { type ExplanationDocument, parseExplanationDocument } from "../../engine/explain/wire-format.ts";
import { hasStatus, type KubeClient } from "../../engine/kube/client.ts";
import { watchEvents } from "../../engine/kube/watch.ts";
import { listKedaTsLeaders } from "../cluster/installation.ts";

/** Why there is no response. `down`: no controller holds a Lease. `timeout`: one may, but it did not respond. */
export type UnavailableReason = "notInstalled" | "forbidden" | "down" | "timeout" | "serverOutdated" | "pluginOutdated";

export const RESPONSE_TIMEOUT_MS = 8000;
/** After this delay with no response, the Leases are checked for a live controller. */
const LEADER_CHECK_DELAY_MS = 300;

async function waitForResponse(
  kube: KubeClient,
  { metadata }: Explanation,
  signal: AbortSignal,
): Promise<ExplanationDocument | UnavailableReason> {
  const query = { fieldSelector: `metadata.name=${metadata.name}`, resourceVersion: metadata.resourceVersion };
  const path = buildApiPath(API.Explanation, metadata.namespace);
  for await (const { type, object } of watchEvents<Explanation>(kube, path, { query, signal })) {
    if (object.status?.answer) return parseExplanationDocument(object.status.answer);
    if (type === "DELETED") break;
  }
  return "timeout";
}

async function detectUnavailability(kube: KubeClient, signal: AbortSignal): Promise<UnavailableReason> {
  const isDown = async (): Promise<boolean> =>
    (await listKedaTsLeaders(kube).catch(() => undefined))?.every(({ isLive }) => !isLive) ?? false;
  await sleep(LEADER_CHECK_DELAY_MS, undefined, { signal });
  if (await isDown()) return "down";
  await sleep(RESPONSE_TIMEOUT_MS - LEADER_CHECK_DELAY_MS, undefined, { signal });
  return (await isDown()) ? "down" : "timeout";
}

export interface ExplanationResult {
  response: ExplanationDocument | UnavailableReason;
  /** Await before exiting. Never rejects: the controller garbage-collects leftover Explanations. */
  cleanup?: Promise<unknown>;
}

export async function requestExplanation(
  kube: KubeClient,
  object: ScalableObject,
  options: Pick<Explanation["spec"], "measureRates"> = {},
): Promise<ExplanationResult> {
  const { namespace, name } = object.metadata;
  const { apiVersion, kind } = API.Explanation;
  const spec = { kind: object.kind, name, format: EXPLANATION_FORMAT, ...options };
  const body = { apiVersion, kind, metadata: { generateName: "explain-" }, spec };
  let request: Explanation;
  try {
    request = await kube.create(buildApiPath(API.Explanation, namespace), body);
  } catch (error) {
    if (!hasStatus(error, 403, 404)) throw error;
    return { response: hasStatus(error, 403) ? "forbidden" : "notInstalled" };
  }
  const done = new AbortController();
  const response = await Promise.race([
    waitForResponse(kube, request, done.signal),
    detectUnavailability(kube, done.signal),
  ]).catch((error): UnavailableReason => (hasStatus(error, 403) ? "forbidden" : "timeout"));
  done.abort();
  const path = buildApiPath(API.Explanation, namespace, request.metadata.name);
  return { response, cleanup: kube.delete(path).catch(() => {}) };
}
