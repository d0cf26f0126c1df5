// Removes the webhook configurations that a killed `serve --local` left behind.
import { once } from "node:events";
import { connect } from "node:net";
import type { KubeObject } from "../../engine/api/common.ts";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import { hasStatus, type KubeClient } from "../../engine/kube/client.ts";
import { listAll } from "../../engine/kube/watch.ts";
import { LOOPBACK } from "../server/listener.ts";
import { isLocalServer, PORT_ANNOTATION } from "../server/local.ts";
import { isManagedByKedaTs } from "./registration.ts";

async function isPortClosed(port: number): Promise<boolean> {
  const socket = connect({ host: LOOPBACK, port });
  const error = await once(socket, "connect").catch((cause) => cause);
  socket.destroy();
  return error.code === "ECONNREFUSED";
}

/** Returns the number of configurations deleted. */
export async function deleteStaleRegistrations(kube: KubeClient): Promise<number> {
  if (!isLocalServer(kube.config.getCurrentCluster().server)) return 0;
  let deletedCount = 0;
  for (const api of [API.ValidatingWebhooks, API.MutatingWebhooks]) {
    const configurations = await listAll<KubeObject>(kube, buildApiPath(api)).catch((error) => {
      // The chart's cleanup Job has no access to webhook configurations.
      if (hasStatus(error, 403)) return [];
      throw error;
    });
    for (const { metadata } of configurations.filter(isManagedByKedaTs)) {
      const port = Number(metadata.annotations?.[PORT_ANNOTATION]);
      if (!port || !(await isPortClosed(port))) continue;
      await kube.delete(buildApiPath(api, undefined, metadata.name));
      deletedCount++;
    }
  }
  return deletedCount;
}
