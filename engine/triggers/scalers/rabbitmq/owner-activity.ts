// Recovers from an object's status when it last had work, which a new reader (after a controller restart) cannot know.
import { API, buildApiPath } from "../../../api/paths.ts";
import { ignoreNotFound } from "../../../kube/client.ts";
import type { ScalerContext } from "../../definition.ts";

interface Owner {
  status?: { lastActiveTime?: string; conditions?: { type: string; status: string }[] };
}

/** In epoch milliseconds. Undefined if the object was never active, or there is no cluster. */
export async function getOwnerLastActiveTime(
  { kube, owner }: ScalerContext,
  signal: AbortSignal,
): Promise<number | undefined> {
  const path = buildApiPath(API[owner.kind], owner.namespace, owner.name);
  const status = (await kube?.get<Owner>(path, { signal }).catch(ignoreNotFound))?.status;
  const isActive = status?.conditions?.some((condition) => condition.type === "Active" && condition.status === "True");
  return isActive ? Date.now() : Date.parse(status?.lastActiveTime ?? "") || undefined;
}
