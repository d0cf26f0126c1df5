import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { getCachePath } from "../paths.ts";
import { withLock } from "./lock.ts";
import { runOk } from "./process.ts";

export interface CondaEnv {
  prefix: string;
  /** The full path of one of the environment's programs. */
  bin(program: string): string;
  /** A value for PATH with the environment's programs first. */
  path: string;
}

/** Installs pinned conda-forge packages, such as `etcd=3.4.16`, into `.cache/conda/NAME` on first use. */
export async function ensureCondaEnv(name: string, packages: string[]): Promise<CondaEnv> {
  const prefix = getCachePath("conda", name);
  const markerFile = join(prefix, ".installed");
  const expected = packages.join(" ");
  const isInstalled = (): boolean => existsSync(markerFile) && readFileSync(markerFile, "utf8") === expected;

  if (!isInstalled()) {
    await withLock(`conda-${name}`, async () => {
      if (isInstalled()) return;
      rmSync(prefix, { recursive: true, force: true });
      // micromamba continues when it cannot lock the package cache, which all environments share.
      await withLock("micromamba", () => installPackages(prefix, packages));
      writeFileSync(markerFile, expected);
    });
  }
  return {
    prefix,
    bin: (program) => join(prefix, "bin", program),
    path: [join(prefix, "bin"), process.env.PATH].join(delimiter),
  };
}

async function installPackages(prefix: string, packages: string[]): Promise<void> {
  const started = Date.now();
  const reportProgress = (state: string): void =>
    console.error(`${state} ${packages.join(" ")} (${Math.round((Date.now() - started) / 1000)} s)`);
  reportProgress("Installing from conda-forge:");
  const progress = setInterval(() => reportProgress("Still installing"), 15_000);
  try {
    const create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix];
    await runOk([...create, "--override-channels", "--channel", "conda-forge", ...packages], {
      env: { MAMBA_ROOT_PREFIX: getCachePath("micromamba"), MAMBA_REGISTER_ENVS: "false" },
      timeout: 30 * 60_000,
    });
  } finally {
    clearInterval(progress);
  }
  reportProgress("Installed");
}
