// Writes the manifests that are derived from the source.
import { writeFileSync } from "node:fs";
import { ensureTool } from "../e2e/harness/process/tools.ts";
import { buildInstallYaml, buildSourceFiles } from "./generated.ts";

function writeManifest(path: string, text: string): void {
  writeFileSync(new URL(path, import.meta.url), text);
}

for (const [path, text] of Object.entries(buildSourceFiles())) writeManifest(path, text);
writeManifest("install.yaml", buildInstallYaml((await ensureTool("helm")).bin("helm")));
process.exit(0);
