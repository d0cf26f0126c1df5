// npm starts its commands with Node. This hands over to the Bun that was installed with the package.
import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

const inPackage = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** Bun's install script moves the executable out of its platform's package, unless scripts were turned off. */
function findBun() {
  const bun = createRequire(createRequire(import.meta.url).resolve("bun/package.json"));
  const [os, suffix] = process.platform === "win32" ? ["windows", ".exe"] : [process.platform, ""];
  try {
    return bun.resolve(`@oven/bun-${os}-${process.arch.replace("arm64", "aarch64")}/bin/bun${suffix}`);
  } catch {
    return bun.resolve("./bin/bun.exe");
  }
}

export function launch(entryPoint) {
  // Do not load .env or bunfig.toml from the user's working directory.
  const flags = ["--no-env-file", "--no-install", "--expose-gc", `--config=${inPackage("bunfig.toml")}`];
  const args = [...flags, inPackage(entryPoint), ...process.argv.slice(2)];
  try {
    const bun = findBun();
    // Bun takes this process's place, so that no signal can miss it and leave a controller running.
    if (process.platform !== "win32") process.execve(bun, [bun, ...args]);
    const { status, error } = spawnSync(bun, args, { stdio: "inherit" });
    if (error) throw error;
    process.exit(status ?? 2);
  } catch (error) {
    console.error(`error: cannot start Bun: ${error.message}`);
    process.exit(2);
  }
}
