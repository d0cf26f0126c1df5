import { type ApiResource, buildApiPath } from "../../api/paths.ts";
import { TriggerError } from "../../util/errors.ts";
import { getErrorMessage } from "../../util/messages.ts";
import type { ScalerContext } from "../definition.ts";

/** Followed by a namespace, it is the label that lets that namespace's triggers read an object in another one. */
export const SHARE_LABEL_PREFIX = "share.keda-ts.dev/";

interface ListRequest {
  api: ApiResource;
  namespace: string;
  labelSelector: string;
}

async function listObjects<T>({ kube }: ScalerContext, request: ListRequest, signal: AbortSignal): Promise<T[]> {
  const { api, namespace, labelSelector } = request;
  if (!kube) throw new TriggerError("invalid-config", `this trigger reads ${api.plural}, so it needs a cluster`);
  try {
    // resourceVersion 0 reads the API server's cache, not etcd.
    const query = { labelSelector, resourceVersion: "0" };
    return (await kube.get<{ items: T[] | null }>(buildApiPath(api, namespace), { query, signal })).items ?? [];
  } catch (error) {
    throw new TriggerError("unavailable", `could not list ${api.plural} in ${namespace}: ${getErrorMessage(error)}`);
  }
}

/**
 * Lists the objects that match. Every trigger reads the cluster through this function, because `context.kube` has the
 * controller's permissions: outside the owner's namespace, it selects only objects that are shared with that namespace.
 * The error for an unshared object is the same as for a missing one.
 */
export async function listInCluster<T>(
  context: ScalerContext,
  request: ListRequest,
  signal: AbortSignal,
): Promise<T[]> {
  const { api, namespace, labelSelector } = request;
  const ownerNamespace = context.owner.namespace;
  if (namespace === ownerNamespace) return listObjects(context, request, signal);
  const shareLabel = `${SHARE_LABEL_PREFIX}${ownerNamespace}=true`;
  const items = await listObjects<T>(context, { ...request, labelSelector: `${labelSelector},${shareLabel}` }, signal);
  if (items.length > 0) return items;
  // Kubernetes copies a Service's labels to its EndpointSlices.
  const labeledObject = api.kind === "EndpointSlice" ? "Service" : api.kind;
  const message = `namespace ${namespace} shares no ${api.plural} that match ${labelSelector} with namespace ${ownerNamespace}`;
  const remediation = `add the label ${shareLabel} to the ${labeledObject} in namespace ${namespace}`;
  throw new TriggerError("policy", message, { remediation });
}
