// Writes single-layer images in the `docker save` format from files on this machine, with no registry or builder.
import { createHash } from "node:crypto";
import { chmodSync, cpSync, createReadStream, mkdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createScratchDir } from "../process/cleanup.ts";
import { runOk } from "../process/process.ts";

export interface ImageSpec {
  tags: string[];
  /** Host paths of files or directories, keyed by their absolute path in the image. */
  files: Record<string, string>;
  /** The `config` object of the OCI image configuration. */
  config?: { Entrypoint?: string[]; Env?: string[]; User?: string; WorkingDir?: string; StopSignal?: string };
}

/** Returns the dynamic loader and shared libraries of `binaries` as `ImageSpec.files`, in glibc's default search path. */
export async function findSharedLibraries(...binaries: string[]): Promise<ImageSpec["files"]> {
  const files: ImageSpec["files"] = {};
  for (const binary of binaries) {
    const output = await runOk(["ldd", realpathSync(binary)]);
    for (const [, name, path = ""] of output.matchAll(/^\s*(?:(\S+) => )?(\/\S+) \(0x/gm)) {
      files[name ? `/usr/lib/${name}` : path] = path;
    }
  }
  return files;
}

export async function writeImageArchive({ tags, files, config = {} }: ImageSpec, outputPath: string): Promise<void> {
  const directory = createScratchDir("image");
  const [root, layer] = [join(directory, "root"), join(directory, "layer.tar")];
  mkdirSync(join(root, "tmp"), { recursive: true });
  chmodSync(join(root, "tmp"), 0o1777);
  for (const [target, source] of Object.entries(files)) {
    cpSync(realpathSync(source), join(root, target), { recursive: true, verbatimSymlinks: true });
  }
  await runOk(["tar", "--create", "--file", layer, "--owner=0", "--group=0", "--mode=a+rX", "--directory", root, "."]);

  const hash = createHash("sha256");
  for await (const chunk of createReadStream(layer)) hash.update(chunk);
  const rootfs = { type: "layers", diff_ids: [`sha256:${hash.digest("hex")}`] };
  const documents = {
    "config.json": { architecture: "amd64", os: "linux", config, rootfs, history: [{ created_by: "e2e" }] },
    "manifest.json": [{ Config: "config.json", RepoTags: tags, Layers: ["layer.tar"] }],
  };
  for (const [name, content] of Object.entries(documents))
    writeFileSync(join(directory, name), JSON.stringify(content));
  await runOk(["tar", "--create", "--file", outputPath, ...Object.keys(documents), "layer.tar"], { cwd: directory });
  rmSync(directory, { recursive: true });
}
