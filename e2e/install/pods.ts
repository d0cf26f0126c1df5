// Runs the chart's pods as a kubelet and kube-proxy would: the compiled server in a sandbox that holds what the image
// holds, with the pod's own arguments, variables and token, behind one port that stands for the Service.
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import type { LocalCluster } from "../harness/cluster/cluster.ts";
import type { Program } from "../harness/cluster/container.ts";
import { getApiPath, type KubeObject } from "../harness/cluster/kube-api.ts";
import { podAnnotations } from "../harness/cluster/node.ts";
import { createKedaTsView } from "../harness/keda-ts.ts";
import { getRepoPath } from "../harness/paths.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { ensureCondaEnv } from "../harness/process/conda.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { type ManagedProcess, runOk, startProcess } from "../harness/process/process.ts";
import { getProgramCommand } from "../harness/process/programs.ts";

export interface Replica {
  process: ManagedProcess;
  webhookPort: number;
  httpPort: number;
  /** The server's own process, inside the sandbox. */
  pid(): number;
}

export interface ChartPods {
  program: Program;
  /** The Service's port: each connection goes to the next ready replica. */
  servicePort: number;
  ready: Replica[];
  /** Every replica so far, stopped ones too. */
  all: Replica[];
}

const TOKEN_DIR = "/var/run/secrets/kubernetes.io/serviceaccount";
/** How long a terminating pod keeps serving, while it is removed from the Service's endpoints. */
const ENDPOINT_LAG_MS = 1000;

async function getImageArguments(): Promise<string[]> {
  const [binary = ""] = await getProgramCommand("keda-ts", "compiled");
  const [, user = "", group = ""] = /^USER (\d+):(\d+)$/m.exec(readFileSync(getRepoPath("Dockerfile"), "utf8")) ?? [];
  const libraries = (await runOk(["ldd", binary])).match(/\/\S+/g) ?? [];
  return [
    (await ensureCondaEnv("bubblewrap", ["bubblewrap=0.11.1"])).bin("bwrap"),
    ...["--unshare-user", "--uid", user, "--gid", group, "--cap-drop", "ALL", "--clearenv"],
    ...["--proc", "/proc", "--dev", "/dev", "--ro-bind", binary, "/keda-ts"],
    ...libraries.flatMap((library) => ["--ro-bind", library, library]),
  ];
}

async function buildMounts(cluster: LocalCluster, { metadata: { namespace }, spec }: KubeObject): Promise<string[]> {
  const token = await cluster.createServiceAccountToken(namespace, spec.serviceAccountName);
  const volumes: Record<string, Record<string, string>> = {
    [TOKEN_DIR]: { token, namespace, "ca.crt": cluster.ca.cert },
  };
  for (const { name, mountPath } of spec.containers[0].volumeMounts ?? []) {
    const { secretName } = spec.volumes.find((volume: KubeObject) => volume.name === name).secret;
    const { data } = await cluster.api.get(getApiPath("Secret", namespace, secretName));
    volumes[mountPath] = Object.fromEntries(Object.keys(data).map((file) => [file, atob(data[file])]));
  }
  return Object.entries(volumes).flatMap(([mountPath, files]) => {
    const dir = join(createScratchDir("volume"), "files");
    mkdirSync(dir);
    for (const [file, text] of Object.entries(files)) writeFileSync(join(dir, file), text);
    return ["--ro-bind", dir, mountPath];
  });
}

async function startService(ready: Replica[]): Promise<number> {
  let nextIndex = 0;
  const server = createServer({ noDelay: true }, (client) => {
    const replica = ready[nextIndex++ % ready.length];
    if (!replica) return void client.destroy();
    const upstream = connect({ port: replica.webhookPort, host: LOOPBACK, noDelay: true });
    client.on("error", () => upstream.destroy());
    upstream.on("error", () => client.destroy());
    client.pipe(upstream).pipe(client);
  });
  const port = await reservePort();
  await once(server.listen(port, LOOPBACK), "listening");
  return port;
}

/** A server pod must start with the `unready` annotation, which is lifted once its readiness probe passes. */
export async function runChartPods(cluster: LocalCluster): Promise<ChartPods> {
  const image = await getImageArguments();
  const ready: Replica[] = [];
  const all: Replica[] = [];

  async function startPod(pod: KubeObject, env: Record<string, string>, moreArgs: string[]): Promise<ManagedProcess> {
    const variables = { KUBERNETES_SERVICE_HOST: LOOPBACK, KUBERNETES_SERVICE_PORT: `${cluster.port}`, ...env };
    return startProcess(pod.metadata.name, [
      ...image,
      ...(await buildMounts(cluster, pod)),
      ...Object.entries({ HOME: "/home/nonroot", ...variables }).flatMap((pair) => ["--setenv", ...pair]),
      ...["--remount-ro", "/", "/keda-ts", ...pod.spec.containers[0].args, ...moreArgs],
    ]);
  }

  const runServer: Program = async (env, stop, pod) => {
    // The pods share this machine's ports.
    const [webhookPort, httpPort] = [await reservePort(), await reservePort()];
    const server = await startPod(pod, env, [`--webhook-port=${webhookPort}`, `--http-port=${httpPort}`]);
    const getPid = (): number =>
      Number.parseInt(readFileSync(`/proc/${server.pid}/task/${server.pid}/children`, "utf8"), 10);
    const replica = { process: server, webhookPort, httpPort, pid: getPid };
    all.push(replica);
    const probe = pod.spec.containers[0].readinessProbe.httpGet.path;
    await server.waitForReady(async () => stop.aborted || (await createKedaTsView(httpPort).fetchPath(probe)).ok);
    ready.push(replica);
    const annotations = { [podAnnotations.unready]: "false" };
    await cluster.api.patch(getApiPath("Pod", pod.metadata.namespace, pod.metadata.name), {
      metadata: { annotations },
    });
    if (!stop.aborted) await Promise.race([once(stop, "abort"), server.exited]);
    setTimeout(() => ready.splice(ready.indexOf(replica), 1), ENDPOINT_LAG_MS);
    if (server.isRunning()) process.kill(getPid(), "SIGTERM");
    await server.exited;
  };

  const runOnce: Program = async (env, _, pod) => {
    const job = await startPod(pod, env, []);
    if ((await job.exited).code !== 0) throw new Error(job.readOutput());
  };

  return {
    program: (env, stop, pod, kill) =>
      (pod.spec.restartPolicy === "Always" ? runServer : runOnce)(env, stop, pod, kill),
    servicePort: await startService(ready),
    ready,
    all,
  };
}
