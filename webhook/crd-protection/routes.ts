// Serves the webhook that denies deleting a KEDA CRD that has objects.
import { Hono } from "hono";
import { z } from "zod";
import { type ApiResource, buildApiPath } from "../../engine/api/paths.ts";
import { hasStatus, type KubeClient } from "../../engine/kube/client.ts";
import type { ObjectList } from "../../engine/kube/watch.ts";
import { getErrorMessage } from "../../engine/util/messages.ts";
import { CRD_DELETION_WEBHOOK } from "../admission/registration.ts";
import { limitBody } from "../admission/routes.ts";
import { type CrdUsage, getDenialMessage, PROTECTED_CRDS } from "./policy.ts";

/** Below the webhook's timeoutSeconds, so that the client receives the denial message. */
const LIST_TIMEOUT_MS = 8000;
const METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

// The name comes from oldObject, because request.name is empty for deletecollection.
const reviewSchema = z.object({
  request: z.object({ uid: z.string().min(1), oldObject: z.object({ metadata: z.object({ name: z.string() }) }) }),
});

/** Uses a consistent cluster-wide list: the caches lag, and hold only the watched namespaces. */
async function fetchCrdUsage(kube: KubeClient, api: ApiResource): Promise<CrdUsage> {
  try {
    const options = { query: { limit: 1 }, accept: METADATA_ONLY, timeoutMs: LIST_TIMEOUT_MS };
    const { items, metadata } = await kube.get<ObjectList<unknown>>(buildApiPath(api), options);
    return { state: items?.length || metadata.continue ? "in-use" : "empty" };
  } catch (error) {
    const forbidden = "it has no permission to list them in all namespaces";
    return { state: "unknown", cause: hasStatus(error, 403) ? forbidden : getErrorMessage(error) };
  }
}

export function createCrdProtectionRoutes(kube: KubeClient): Hono {
  return new Hono().post(CRD_DELETION_WEBHOOK.path, limitBody, async (c) => {
    const request = reviewSchema.safeParse(await c.req.json().catch(() => undefined)).data?.request;
    if (!request) return c.text("expected an AdmissionReview with request.uid and request.oldObject\n", 400);
    const { name } = request.oldObject.metadata;
    const api = PROTECTED_CRDS.get(name);
    const message = api && getDenialMessage(name, await fetchCrdUsage(kube, api));
    const status = message ? { code: 403, reason: "Forbidden", message } : undefined;
    const response = { uid: request.uid, allowed: !status, status };
    return c.json({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response });
  });
}
