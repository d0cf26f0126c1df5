// Responds to the Explanations and ClusterExplanations that the plugin creates, and deletes expired ones.
import pLimit from "p-limit";
import type { Explanation } from "../../api/explanation.ts";
import { API, type ApiResource, buildApiPath } from "../../api/paths.ts";
import { buildExplanationDocument } from "../../explain/document.ts";
import { encodeSummaries } from "../../explain/summary.ts";
import { ignoreNotFound } from "../../kube/client.ts";
import { Informer } from "../../kube/informer.ts";
import { log } from "../../util/log.ts";
import { getErrorMessage } from "../../util/messages.ts";
import type { ReconcilerManager } from "../manager.ts";
import { buildSummaries, getOwnHpa } from "./summaries.ts";

const LIFETIME_MS = 60_000;
/** Long enough for a `recommend` on the next day to see the daily peak. */
const RATE_MEASUREMENT_MS = 36 * 3_600_000;
/** Beyond this backlog a request gets no response, and the plugin falls back to the status. */
const MAX_BACKLOG = 200;

async function buildStatus(
  manager: ReconcilerManager,
  leaseName: string,
  { metadata: { namespace }, spec }: Explanation,
): Promise<Explanation["status"]> {
  if (spec.summary)
    return { summaries: { [leaseName]: encodeSummaries(await buildSummaries(manager, namespace, spec.summary)) } };
  // Another shard responds for an object that this one does not select.
  const reconciler = manager.getReconciler(spec.kind ?? "", namespace, spec.name ?? "");
  if (!reconciler) return undefined;
  const { object } = reconciler.managed;
  if (spec.measureRates) reconciler.managed.measuresRatesUntil = manager.context.clock.now() + RATE_MEASUREMENT_MS;
  const response = await reconciler.explain();
  const document = buildExplanationDocument(object, response, manager.context.mode, getOwnHpa(reconciler));
  return { answer: JSON.stringify(document) };
}

function serveRequests(manager: ReconcilerManager, leaseName: string, api: ApiResource): void {
  const { kube, scope } = manager.context.informers;
  const limit = pLimit(16);
  const explanations = new Informer<Explanation>(kube, api, {
    ...scope,
    ...(api === API.ClusterExplanation && { namespaces: undefined }),
    signal: manager.signal,
    transform: (explanation) => ({ ...explanation, status: explanation.status?.answer ? {} : undefined }),
  });

  async function writeResponse(request: Explanation): Promise<void> {
    const { namespace, name } = request.metadata;
    const status = await buildStatus(manager, leaseName, request);
    if (status) await kube.patch(buildApiPath(api, namespace, name, "status"), { status }).catch(ignoreNotFound);
  }

  const logFailure = (error: unknown): void =>
    log.warn({ error: getErrorMessage(error) }, "could not serve an Explanation");

  explanations.onChange((current, previous) => {
    if (!current || previous) return;
    if (!current.status && limit.pendingCount < MAX_BACKLOG) limit(writeResponse, current).catch(logFailure);
    const { namespace, name } = current.metadata;
    const deleteExpired = (): void => {
      if (manager.signal.aborted || !explanations.get(namespace, name)) return;
      limit(() => kube.delete(buildApiPath(api, namespace, name))).catch(logFailure);
    };
    manager.context.clock.schedule(LIFETIME_MS, deleteExpired);
  });
}

/** Each shard stores its summaries under its `leaseName`. */
export function startExplanationController(manager: ReconcilerManager, leaseName: string): void {
  for (const api of [API.Explanation, API.ClusterExplanation]) serveRequests(manager, leaseName, api);
}
