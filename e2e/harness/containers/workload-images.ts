// The images of the workloads that tests scale. Every container provider imports the same archives.
import { existsSync, globSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { listExampleFiles } from "../cluster/examples.ts";
import { buildPodTemplate } from "../cluster/objects.ts";
import { bunBinary, getRepoPath, repoRoot } from "../paths.ts";
import { WORKER_IMAGE } from "../worker/settings.ts";
import { getCachedArtifact } from "./cache.ts";
import { findSharedLibraries, type ImageSpec, writeImageArchive } from "./image-archive.ts";

/** The image of a pod that runs no worker. */
export const IDLE_IMAGE: string = buildPodTemplate("idle").spec.containers[0].image;

const WORKER_DIRECTORY = getRepoPath("e2e/harness/worker");
const WORKER_PACKAGES = ["amqplib", "ioredis", "@temporalio/worker", "@temporalio/workflow"];

/** Builds an image that only sleeps. It also carries the placeholder image names of the examples, so nothing is pulled. */
export async function buildIdleImage(): Promise<string> {
  const examples = listExampleFiles().map((file) => readFileSync(getRepoPath("manifests/examples", file), "utf8"));
  const spec: ImageSpec = {
    tags: [...new Set([IDLE_IMAGE, ...(examples.join("\n").match(/(?<=image: )\S+/g) ?? [])])],
    files: { "/sleep": "/bin/sleep", ...(await findSharedLibraries("/bin/sleep")) },
    // PID 1 ignores SIGTERM unless it installs a handler, and sleep installs none.
    config: { Entrypoint: ["/sleep", "infinity"], User: "65535", StopSignal: "SIGKILL" },
  };
  return getCachedArtifact("idle-image", [JSON.stringify(spec)], (path) => writeImageArchive(spec, path));
}

/** Adds the directories of the installed packages `names`, and of their transitive dependencies, to `found`. */
function collectPackages(names: string[], importer: string, found = new Set<string>()): Set<string> {
  for (const name of names) {
    let parent = importer;
    while (parent !== "/" && !existsSync(join(parent, "node_modules", name))) parent = dirname(parent);
    const directory = join(parent, "node_modules", name);
    // Optional dependencies for other platforms are not installed.
    if (!existsSync(directory) || found.has(directory)) continue;
    found.add(directory);
    const manifest = JSON.parse(readFileSync(join(directory, "package.json"), "utf8"));
    const dependencies = { ...manifest.dependencies, ...manifest.optionalDependencies, ...manifest.peerDependencies };
    collectPackages(Object.keys(dependencies), directory, found);
  }
  return found;
}

/** Lists the files of the worker's packages, relative to the repository, except native addons for other platforms. */
function listPackageFiles(): string[] {
  return [...collectPackages(WORKER_PACKAGES, repoRoot)]
    .flatMap((directory) => readdirSync(directory, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map((entry) => relative(repoRoot, join(entry.parentPath, entry.name)))
    .filter((file) => !/\.(map|d\.ts|rs)$|(darwin|windows|musl|aarch64).*\.node$/.test(file));
}

/** Builds the worker's image from its source, Bun and the installed packages that it imports. */
export function buildWorkerImage(): Promise<string> {
  const sources = globSync(join(WORKER_DIRECTORY, "*.ts")).sort();
  const inputs = [getRepoPath("package-lock.json"), import.meta.filename, ...sources].map((file) => readFileSync(file));
  return getCachedArtifact("worker-image", inputs, async (path) => {
    const packageFiles = listPackageFiles();
    const addons = packageFiles.filter((file) => file.endsWith(".node")).map((file) => getRepoPath(file));
    const files = {
      "/bun": bunBinary,
      "/app/worker": WORKER_DIRECTORY,
      ...Object.fromEntries(packageFiles.map((file) => [`/app/${file}`, getRepoPath(file)])),
      ...(await findSharedLibraries(bunBinary, ...addons)),
    };
    const config = { Entrypoint: ["/bun", "worker/main.ts"], WorkingDir: "/app", User: "1000", Env: ["HOME=/tmp"] };
    await writeImageArchive({ tags: [WORKER_IMAGE], files, config }, path);
  });
}
