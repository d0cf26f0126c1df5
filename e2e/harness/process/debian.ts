// Programs that conda-forge lacks come from Debian or Ubuntu. They are unpacked, which needs no root and starts no service.
import { globSync, mkdirSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import { getCachedArtifact } from "../containers/cache.ts";
import { createScratchDir } from "./cleanup.ts";
import { type Env, runOk } from "./process.ts";

/**
 * Unpacks `packages`, with the dependencies that this machine lacks, and returns the root directory of their files.
 * Each is an argument of `apt-get install`, such as `beanstalkd=1.12*`.
 */
export function unpackDebianPackages(packages: string[]): Promise<string> {
  return getCachedArtifact("debian-packages", packages, async (root) => {
    const state = createScratchDir("apt");
    for (const name of ["lists", "archives"]) mkdirSync(join(state, name, "partial"), { recursive: true });
    const settings = [`Dir::State::Lists=${state}/lists`, `Dir::Cache=${state}`, "Debug::NoLocking=true"];
    const apt = ["apt-get", "--yes", ...settings.flatMap((setting) => ["--option", setting])];
    const options = { timeout: 600_000 };
    await runOk([...apt, "update"], options);
    await runOk([...apt, "install", "--download-only", "--reinstall", "--no-install-recommends", ...packages], options);
    for (const file of globSync(join(state, "archives/*.deb"))) await runOk(["dpkg-deb", "--extract", file, root]);
    rmSync(state, { recursive: true });
  });
}

/** Returns the variables that resolve programs and libraries in the packages unpacked at `root`, then on the host. */
export function buildPackageEnv(root: string): Env {
  const programs = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"];
  const libraries = ["/usr/lib/x86_64-linux-gnu", "/lib/x86_64-linux-gnu"];
  return {
    PATH: [...programs.map((path) => root + path), ...programs].join(delimiter),
    LD_LIBRARY_PATH: libraries.map((path) => root + path).join(delimiter),
  };
}
