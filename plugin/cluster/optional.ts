import { hasStatus } from "../../engine/kube/client.ts";

/** For `.catch`: a 403 or 404 omits one part of a report instead of failing it. */
export function ignoreForbiddenOrNotFound(error: unknown): undefined {
  if (!hasStatus(error, 403, 404)) throw error;
}
