// The ways to get the two commands, each run outside the checkout as docs/install.md gives it.
import { afterAll, expect, test } from "bun:test";
import { mkdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { VERSION } from "../../engine/util/version.ts";
import { startCluster } from "../harness/cluster/cluster.ts";
import { buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { bunBinary, repoRoot } from "../harness/paths.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { reservePort } from "../harness/process/ports.ts";
import { runOk, startProcess } from "../harness/process/process.ts";
import { ALWAYS } from "./probes.ts";

const starting = startCluster({ controllerManager: false }).then(async (cluster) => {
  await cluster.installCrds();
  return cluster;
});
afterAll(async () => (await starting).stop());

const LONG_TIMEOUT = { timeout: 280_000 };
const object = buildScaledObject("app", { triggers: [{ type: "cron", metadata: ALWAYS }] });

/** A machine with Node, npm and git, and a working directory whose settings would break Bun if it obeyed them. */
function createCleanHost() {
  const [tools, prefix, cwd] = [createScratchDir("tools"), createScratchDir("prefix"), createScratchDir("work")];
  for (const name of ["node", "npm", "git", "sh", "basename", "sed", "uname"])
    symlinkSync(Bun.which(name)!, join(tools, name));
  writeFileSync(join(cwd, "bunfig.toml"), 'preload = ["./missing.ts"]\n');
  writeFileSync(join(cwd, "app.json"), JSON.stringify(object));
  return { cwd, env: { PATH: `${join(prefix, "bin")}:${tools}`, npm_config_prefix: prefix }, ...LONG_TIMEOUT };
}

async function expectWhatIf(plugin: string, host: ReturnType<typeof createCleanHost>) {
  const response = await runOk([plugin, "explain", "-f", "app.json", "-o", "json"], host);
  expect(JSON.parse(response).desiredReplicas).toBe(2);
}

async function installAndRun(source: string, ...flags: string[]) {
  const host = createCleanHost();
  await runOk(["npm", "install", "--global", "--prefer-offline", "--no-audit", ...flags, source], host);
  await expectWhatIf("kubectl-keda", host);

  const cluster = await starting;
  const ns = await cluster.createNamespace();
  await ns.apply(buildWorkload("app"), object);
  const own = [`--namespace=${ns.name}`, `--watch-namespaces=${ns.name}`, `--name=${ns.name}`];
  const ports = [`--http-port=${await reservePort()}`, `--webhook-port=${await reservePort()}`];
  const serve = ["keda-ts", "serve", "--local", `--kubeconfig=${cluster.kubeconfig}`, ...own, ...ports];
  const server = startProcess("keda-ts", serve, host);
  await server.waitForReady(async () => (await ns.getReplicas("app")) === 2);
  // Had Node stayed as its parent, a kill -9 would leave the controller running.
  expect(readlinkSync(`/proc/${server.pid}/exe`)).toMatch(/\/bun(\.exe)?$/);
  process.kill(server.pid, "SIGTERM");
  expect(await server.exited).toEqual({ code: 0, signal: null });
}

test.concurrent("npm installs a tarball, with install scripts off, and both commands work", async () => {
  const cwd = createScratchDir("pack");
  await runOk(["npm", "pack", repoRoot], { cwd });
  await installAndRun(join(cwd, `keda-ts-${VERSION}.tgz`), "--ignore-scripts");
});

test.concurrent("npm installs a git URL, and both commands work", async () => {
  const repository = join(createScratchDir("git"), "keda-ts.git");
  const runGit = (...args: string[]) => runOk(["git", `--git-dir=${repository}`, `--work-tree=${repoRoot}`, ...args]);
  await runOk(["git", "init", "--bare", repository]);
  await runGit("add", repoRoot);
  await runGit("-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--no-gpg-sign", "--message=test");
  await installAndRun(`git+file://${repository}`);
});

test.concurrent("a release has an archive that runs, its checksum and a krew manifest", async () => {
  const out = createScratchDir("release");
  const flags = ["--platform=linux-amd64", "--url=https://example.com/v1/", `--out=${out}`];
  await runOk([bunBinary, "scripts/release.ts", ...flags], { cwd: repoRoot, ...LONG_TIMEOUT });
  const file = `kubectl-keda_${VERSION}_linux_amd64.tar.gz`;
  expect(await runOk(["sha256sum", "--check", "checksums.txt"], { cwd: out })).toBe(`${file}: OK\n`);
  const [sha256] = readFileSync(join(out, "checksums.txt"), "utf8").split(" ");
  const selector = { matchLabels: { os: "linux", arch: "amd64" } };
  expect(parse(readFileSync(join(out, "keda.yaml"), "utf8")).spec.platforms).toEqual([
    { selector, uri: `https://example.com/v1/${file}`, sha256, bin: "kubectl-keda" },
  ]);
  mkdirSync(join(out, "unpacked"));
  expect(await runOk(["tar", "-xvf", file, "-C", "unpacked"], { cwd: out })).toBe("kubectl-keda\nLICENSE\n");
  await expectWhatIf(join(out, "unpacked", "kubectl-keda"), createCleanHost());
});
