import { startRedis } from "../../servers/redis.ts";
import { buildVersion } from "../containers/versions.ts";
import { buildIdleImage, buildWorkerImage } from "../containers/workload-images.ts";
import { ensureTool } from "../process/tools.ts";
import { buildWithBuildah } from "./buildah.ts";
import { unpackNodePackages } from "./packages.ts";

/** Installs and builds everything that the provider needs. Inside the node's network namespace nothing can be downloaded. */
export async function prepareNodeProvider(): Promise<void> {
  if (process.getuid?.() !== 0) throw new Error("The node provider needs root, to map a range of user IDs");
  for (const name of ["kubernetes", "helm", "rabbitmq", "temporal"] as const) await ensureTool(name);
  // Redis is installed on its first start.
  await (await startRedis()).process.kill();
  await Promise.all([
    unpackNodePackages(),
    buildIdleImage(),
    buildWorkerImage(),
    buildVersion("current", buildWithBuildah),
    buildVersion("baseline", buildWithBuildah),
  ]);
}
