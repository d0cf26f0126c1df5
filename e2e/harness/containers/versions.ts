// The versions of keda-ts that tests install, each with its own chart and an image built from its own Dockerfile.
import { globSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { CHART } from "../../install/helm.ts";
import { repoRoot } from "../paths.ts";
import { createScratchDir } from "../process/cleanup.ts";
import { runOk } from "../process/process.ts";
import { getCachedArtifact } from "./cache.ts";

/** `current` is the working tree. `baseline` is the commit that the upgrade test starts from. */
export type VersionName = "current" | "baseline";

export interface Version {
  chartDirectory: string;
  image: { repository: string; tag: string };
  imageArchive: string;
}

/** Builds the Dockerfile in `contextDirectory`, and writes the image `reference` to `outputPath` as an archive. */
export type ImageBuilder = (contextDirectory: string, reference: string, outputPath: string) => Promise<void>;

const BASELINE_COMMIT = "4cca392";
/** Relative to the root of `BASELINE_COMMIT`, whatever the layout of the working tree. */
const BASELINE_CHART_PATH = ["manifests", "chart"];

function exportBaseline(): Promise<string> {
  return getCachedArtifact("baseline-source", [BASELINE_COMMIT], async (directory) => {
    const archive = join(createScratchDir("baseline"), "source.tar");
    await runOk(["git", "archive", "--output", archive, BASELINE_COMMIT], { cwd: repoRoot }).catch((cause) => {
      throw new Error(`Cannot export commit ${BASELINE_COMMIT}; a shallow clone needs git fetch --unshallow`, {
        cause,
      });
    });
    mkdirSync(directory);
    await runOk(["tar", "--extract", "--file", archive, "--directory", directory]);
  });
}

/** Returns the name and content of each file that can affect the image. `.dockerignore` is an allow-list. */
function readBuildInputs(directory: string): (string | Uint8Array)[] {
  const allowed = readFileSync(join(directory, ".dockerignore"), "utf8").match(/(?<=^!).+/gm) ?? [];
  const patterns = ["Dockerfile", ".dockerignore", ...allowed].flatMap((path) => [path, `${path}/**`]);
  return [...new Set(globSync(patterns, { cwd: directory }))]
    .filter((file) => !file.endsWith(".test.ts") && statSync(join(directory, file)).isFile())
    .sort()
    .flatMap((file) => [file, readFileSync(join(directory, file))]);
}

export async function buildVersion(name: VersionName, buildImage: ImageBuilder): Promise<Version> {
  const directory = name === "current" ? repoRoot : await exportBaseline();
  const image = { repository: "keda-ts", tag: name };
  const imageArchive = await getCachedArtifact(
    `${name}-image`,
    [buildImage.name, ...readBuildInputs(directory)],
    (path) => buildImage(directory, `docker.io/library/${image.repository}:${image.tag}`, path),
  );
  return { chartDirectory: name === "current" ? CHART : join(directory, ...BASELINE_CHART_PATH), image, imageArchive };
}
