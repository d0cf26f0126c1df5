import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ContainerProvider } from "../containers/provider.ts";
import { createScratchDir, registerCleanup } from "../process/cleanup.ts";
import { LOOPBACK, reservePort } from "../process/ports.ts";
import { runOk } from "../process/process.ts";

const STEP_TIMEOUT_MS = 15 * 60_000;

async function buildWithDocker(contextDirectory: string, reference: string, outputPath: string): Promise<void> {
  await runOk(["docker", "build", "--tag", reference, contextDirectory], { timeout: STEP_TIMEOUT_MS });
  await runOk(["docker", "save", "--output", outputPath, reference], { timeout: STEP_TIMEOUT_MS });
}

async function createCluster(imageArchives: string[]): Promise<string> {
  const name = `keda-ts-${process.pid}`;
  const directory = createScratchDir("k3d");
  const kubeconfig = join(directory, "kubeconfig");
  const runK3d = (...args: string[]): Promise<string> =>
    runOk(["k3d", ...args], { timeout: STEP_TIMEOUT_MS, env: { KUBECONFIG: kubeconfig } });

  registerCleanup({ run: ["env", `KUBECONFIG=${kubeconfig}`, "k3d", "cluster", "delete", name] });
  await runK3d(
    ...["cluster", "create", name, "--image", "rancher/k3s:v1.34.3-k3s1", "--wait"],
    ...["--api-port", `${LOOPBACK}:${await reservePort()}`, "--k3s-arg", "--disable=traefik@server:0"],
    ...["--kubeconfig-update-default=false", "--kubeconfig-switch-context=false"],
  );
  // The default mode logs a failed import and still exits with 0.
  await runK3d("image", "import", ...imageArchives, "--cluster", name, "--mode", "direct");
  writeFileSync(kubeconfig, await runK3d("kubeconfig", "get", name), { mode: 0o600 });
  return kubeconfig;
}

export const k3dProvider: ContainerProvider = { buildImage: buildWithDocker, createCluster };
