// Builds the project's Dockerfile with buildah. Its two base images are replaced by local ones of the same names,
// made from this machine's Node.js and C library, so no registry is contacted.
import { existsSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { findSharedLibraries, type ImageSpec, writeImageArchive } from "../containers/image-archive.ts";
import { bunBinary } from "../paths.ts";
import { createScratchDir } from "../process/cleanup.ts";
import { buildPackageEnv } from "../process/debian.ts";
import { runOk } from "../process/process.ts";
import { unpackNodePackages } from "./packages.ts";

const CA_BUNDLE = "/etc/ssl/certs/ca-certificates.crt";
const NPM_CACHE = "/npm-cache";
const LIBRARIES = "/usr/lib/x86_64-linux-gnu";
/** Adds the libraries unpacked at $0 to the system's. buildah re-executes itself without LD_LIBRARY_PATH for each RUN. */
const MOUNT_LIBRARIES = `mount --no-mtab --types overlay overlay --options "lowerdir=${LIBRARIES}:$0${LIBRARIES}" ${LIBRARIES}; exec "$@"`;

async function readNpmSetting(key: string): Promise<string> {
  return (await runOk(["npm", "config", "get", key])).trim();
}

function findProgram(name: string): string {
  const path = Bun.which(name);
  if (!path) throw new Error(`${name} is not on PATH`);
  return realpathSync(path);
}

/** The base of the build stage: a shell, Node.js and npm, with this machine's npm registry and trusted CAs. */
async function describeBuildBase(tag: string): Promise<ImageSpec> {
  const programs = { "/bin/sh": "/bin/sh", "/usr/bin/env": "/usr/bin/env", "/usr/bin/node": findProgram("node") };
  const extraCas = process.env.NODE_EXTRA_CA_CERTS;
  return {
    tags: [tag],
    files: {
      ...programs,
      ...(await findSharedLibraries(bunBinary, ...Object.values(programs))),
      "/npm": join(findProgram("npm"), "../.."),
      "/usr/bin/npm": join(import.meta.dirname, "npm.sh"),
      [CA_BUNDLE]: extraCas && existsSync(extraCas) ? extraCas : CA_BUNDLE,
    },
    config: {
      Env: [
        "PATH=/usr/bin:/bin",
        "HOME=/tmp",
        `NODE_EXTRA_CA_CERTS=${CA_BUNDLE}`,
        `npm_config_registry=${await readNpmSetting("registry")}`,
        `npm_config_cache=${NPM_CACHE}`,
        "npm_config_prefer_offline=true",
        "npm_config_update_notifier=false",
      ],
    },
  };
}

/** The base of the final stage. Like the distroless image, it has the C library and CA certificates, and no shell. */
async function describeRuntimeBase(tag: string): Promise<ImageSpec> {
  return { tags: [tag], files: { ...(await findSharedLibraries(bunBinary)), [CA_BUNDLE]: CA_BUNDLE } };
}

export async function buildWithBuildah(contextDirectory: string, reference: string, outputPath: string): Promise<void> {
  const bases = readFileSync(join(contextDirectory, "Dockerfile"), "utf8").match(/(?<=^FROM )\S+/gm) ?? [];
  const [buildBase, runtimeBase] = bases;
  if (!buildBase || !runtimeBase || bases.length > 2) {
    throw new Error(`Expected 2 FROM instructions in ${contextDirectory}/Dockerfile, found ${bases.length}`);
  }
  const packages = await unpackNodePackages();
  const storage = createScratchDir("buildah");
  const runBuildah = (command: string, ...args: string[]): Promise<string> =>
    runOk(
      [
        // Mounts made by the build end with its mount namespace, even if it is killed.
        ...["unshare", "--mount", "sh", "-ec", MOUNT_LIBRARIES, packages],
        ...["buildah", "--root", join(storage, "root"), "--runroot", join(storage, "run")],
        ...["--storage-driver", "overlay", command, "--signature-policy", join(import.meta.dirname, "policy.json")],
        ...args,
      ],
      { env: { ...buildPackageEnv(packages), TMPDIR: storage }, timeout: 15 * 60_000 },
    );

  for (const [index, base] of [await describeBuildBase(buildBase), await describeRuntimeBase(runtimeBase)].entries()) {
    const archive = join(storage, `base-${index}.tar`);
    await writeImageArchive(base, archive);
    await runBuildah("pull", `docker-archive:${archive}`);
  }
  await runBuildah(
    ...["build", "--pull-never", "--isolation", "chroot", "--format", "docker"],
    ...["--volume", `${await readNpmSetting("cache")}:${NPM_CACHE}`],
    ...["--tag", `docker-archive:${outputPath}:${reference}`, contextDirectory],
  );
  rmSync(storage, { recursive: true });
}
