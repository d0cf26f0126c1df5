// Builds the plugin's archives, their checksums and the krew manifest.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { stringify } from "yaml";
import { parseFlags } from "../engine/cli/flags.ts";
import manifest from "../package.json" with { type: "json" };
import { compileProgram, ROOT } from "./compile.ts";

/** Go's names for a platform, which krew uses, and Bun's. */
const PLATFORMS: Record<string, string> = {
  "linux-amd64": "linux-x64",
  "linux-arm64": "linux-aarch64",
  "darwin-amd64": "darwin-x64",
  "darwin-arm64": "darwin-aarch64",
  "windows-amd64": "windows-x64",
};

type Archive = Record<"os" | "arch" | "file" | "bin" | "sha256", string>;

function getRuntime(bunPlatform: string, suffix: string): string {
  const name = `@oven/bun-${bunPlatform}`;
  const prefix = join(ROOT, ".cache", `bun-${manifest.dependencies.bun}`, bunPlatform);
  const path = join(prefix, "node_modules", name, "bin", `bun${suffix}`);
  if (existsSync(path)) return path;
  const flags = ["--prefix", prefix, "--force", "--no-save", "--no-audit", "--no-fund", "--loglevel=error"];
  execFileSync("npm", ["install", ...flags, `${name}@${manifest.dependencies.bun}`], { stdio: "inherit" });
  return path;
}

async function buildArchive(platform: string, out: string): Promise<Archive> {
  const [os = "", arch = ""] = platform.split("-");
  const bunPlatform = PLATFORMS[platform] as string;
  const suffix = os === "windows" ? ".exe" : "";
  const [bin, file] = [`kubectl-keda${suffix}`, `kubectl-keda_${manifest.version}_${os}_${arch}.tar.gz`];
  const stagingDirectory = mkdtempSync(join(tmpdir(), "keda-ts-release-"));
  try {
    await compileProgram("kubectl-keda", join(stagingDirectory, bin), {
      target: `bun-${bunPlatform}` as Bun.Build.CompileTarget,
      executablePath: getRuntime(bunPlatform, suffix),
    });
    copyFileSync(join(ROOT, "LICENSE"), join(stagingDirectory, "LICENSE"));
    execFileSync("tar", ["-czf", join(out, file), "-C", stagingDirectory, bin, "LICENSE"]);
  } finally {
    rmSync(stagingDirectory, { recursive: true });
  }
  console.log(join(out, file));
  const hash = createHash("sha256").update(readFileSync(join(out, file)));
  return { os, arch, file, bin, sha256: hash.digest("hex") };
}

function buildKrewManifest(archives: Archive[], url: string): object {
  return {
    apiVersion: "krew.googlecontainertools.github.com/v1alpha2",
    kind: "Plugin",
    metadata: { name: "keda" },
    spec: {
      version: `v${manifest.version}`,
      shortDescription: "Explain, lint and pause KEDA resources",
      description: "Says why a workload has the replicas it has, and checks ScaledObjects\nbefore they are applied.\n",
      caveats: "For shell completion, see: kubectl keda completion --help\n",
      platforms: archives.map(({ os, arch, file, bin, sha256 }) => ({
        selector: { matchLabels: { os, arch } },
        uri: `${url.replace(/\/$/, "")}/${file}`,
        sha256,
        bin,
      })),
    },
  };
}

const flags = parseFlags(
  {
    platform: { type: "enum", options: Object.keys(PLATFORMS), multiple: true },
    url: { type: "string", description: "Where the archives will be published" },
    out: { type: "string", default: join(ROOT, "dist", "release") },
  },
  process.argv.slice(2),
);
const out = resolve(flags.out);
mkdirSync(out, { recursive: true });
const archives: Archive[] = [];
for (const platform of flags.platform.length > 0 ? flags.platform : Object.keys(PLATFORMS)) {
  archives.push(await buildArchive(platform, out));
}
writeFileSync(join(out, "checksums.txt"), archives.map(({ sha256, file }) => `${sha256}  ${file}\n`).join(""));
writeFileSync(join(out, "keda.yaml"), stringify(buildKrewManifest(archives, flags.url ?? pathToFileURL(out).href)));
