// We use KEDA's own finalizer, so that either controller can release what the other has held.
import type { KubeObject } from "../api/common.ts";
import { API, buildApiPath } from "../api/paths.ts";
import { ignoreNotFound, type KubeClient, type RequestOptions } from "./client.ts";

export const FINALIZER = "finalizer.keda.sh";

export function hasFinalizer({ metadata }: KubeObject): boolean {
  return metadata.finalizers?.includes(FINALIZER) ?? false;
}

/** Rejects with a 409 if the object has changed, so that another controller's finalizer is never lost. */
export async function setFinalizer(
  kube: KubeClient,
  object: KubeObject,
  shouldExist: boolean,
  options?: RequestOptions,
): Promise<void> {
  const { namespace, name, resourceVersion, finalizers = [] } = object.metadata;
  const others = finalizers.filter((item) => item !== FINALIZER);
  const metadata = { resourceVersion, finalizers: shouldExist ? [...others, FINALIZER] : others };
  const path = buildApiPath(API[object.kind as keyof typeof API], namespace, name);
  await kube.patch(path, { metadata }, options).catch(ignoreNotFound);
}
