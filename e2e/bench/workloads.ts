// Many objects in one namespace: creating them, and timing bursts among them.
import pLimit from "p-limit";
import { sleep, waitUntil } from "../harness/assertions/wait.ts";
import { getApiPath, type KubeObject } from "../harness/cluster/kube-api.ts";
import type { Namespace } from "../harness/cluster/namespace.ts";
import { buildJobSpec, buildKedaObject, buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import type { BenchEnvironment } from "./environment.ts";
import { computeSum, createSeededRandom } from "./measurements.ts";
import { BURST_REPLICAS, type LoadSource } from "./sources.ts";

export interface WorkloadSetOptions {
  size: number;
  kind?: "ScaledObject" | "ScaledJob";
  /** More fields for each object's spec. */
  spec?: KubeObject;
}

export interface WorkloadSet {
  ns: Namespace;
  names: string[];
  /** From the first create until every object was Ready. */
  readySeconds: number;
  /** When each count was first seen, by name. A ScaledJob's count is its Jobs. */
  changes: Map<string, ReplicaChange[]>;
}

export interface ReplicaChange {
  at: number;
  count: number;
}

const MAX_WAIT = { timeout: 1_200_000, interval: 20 };
const CLIENTS = 8;

function isReady({ status }: KubeObject): boolean {
  return status?.conditions?.some(({ type, status }: KubeObject) => type === "Ready" && status === "True");
}

export function watchReplicaCounts(
  { cluster }: Pick<BenchEnvironment, "cluster">,
  ns: Namespace,
  kind = "ScaledObject",
): WorkloadSet["changes"] {
  const changes: WorkloadSet["changes"] = new Map();
  const jobs = new Set<string>();
  cluster.api.watch(getApiPath(kind === "ScaledJob" ? "Job" : "Deployment", ns.name), ({ metadata, spec }) => {
    if (jobs.has(metadata.uid)) return;
    const owner = metadata.labels?.["scaledjob.keda.sh/name"];
    if (owner) jobs.add(metadata.uid);
    const own = changes.get(owner ?? metadata.name) ?? [];
    changes.set(owner ?? metadata.name, own);
    const count = owner ? own.length + 1 : spec.replicas;
    if (count !== own.at(-1)?.count) own.push({ at: Date.now(), count });
  });
  return changes;
}

export function computeReplicaSeconds(changes: ReplicaChange[], from: number, to: number): number {
  const clampTime = (time = to): number => Math.min(Math.max(time, from), to);
  return (
    computeSum(changes.map(({ at, count }, index) => count * (clampTime(changes[index + 1]?.at) - clampTime(at)))) /
    1000
  );
}

export async function createWorkloads(
  env: Pick<BenchEnvironment, "cluster">,
  source: Pick<LoadSource, "prepare" | "manifests">,
  options: WorkloadSetOptions,
): Promise<WorkloadSet> {
  const { size, kind = "ScaledObject", spec } = options;
  const { api } = env.cluster;
  const ns = await env.cluster.createNamespace("fleet");
  if (source.manifests) await ns.apply(...source.manifests);
  const names = Array.from({ length: size }, (_, index) => `worker-${Bun.hash.xxHash32(`${index}`).toString(36)}`);
  const objects = await pLimit(CLIENTS).map(names, async (name) => {
    const own = { maxReplicaCount: BURST_REPLICAS, ...spec, triggers: [await source.prepare(name)] };
    if (kind === "ScaledJob") return buildKedaObject(kind, name, { ...own, jobTargetRef: buildJobSpec(name) });
    await api.post(getApiPath("Deployment", ns.name), buildWorkload(name));
    return buildScaledObject(name, own);
  });
  const changes = watchReplicaCounts(env, ns, kind);
  const ready = new Set<string>();
  const stop = api.watch(getApiPath(kind, ns.name), (object) => isReady(object) && ready.add(object.metadata.name));
  await sleep(1000);

  const start = Date.now();
  await pLimit(CLIENTS).map(objects, (object) => api.post(getApiPath(kind, ns.name), object));
  await waitUntil(() => ready.size === size, { ...MAX_WAIT, description: "every object to be Ready" });
  stop();
  return { ns, names, changes, readySeconds: (Date.now() - start) / 1000 };
}

/** When the workload first had at least this count. */
export async function waitForCount(
  { changes }: Pick<WorkloadSet, "changes">,
  name: string,
  min: number,
): Promise<number> {
  const findChange = (): ReplicaChange | false => changes.get(name)?.find(({ count }) => count >= min) ?? false;
  return ((await waitUntil(findChange, { ...MAX_WAIT, description: `${name} to reach ${min}` })) as ReplicaChange).at;
}

export interface Burst {
  /** Seconds from the last message to the first replica, and to all of them. */
  first: number;
  full: number;
  /** With `at` in seconds from the burst. */
  changes: ReplicaChange[];
}

/** The moments are spread over twice KEDA's polling interval, so they meet every phase of both controllers' timers. */
const SPREAD_MS = 60_000;

export function timeBursts(
  workloads: WorkloadSet,
  source: LoadSource,
  count: number,
  spreadMs = SPREAD_MS,
): Promise<Burst[]> {
  const random = createSeededRandom("bursts");
  const stride = Math.floor(workloads.names.length / count);
  const selectedNames = workloads.names.filter((_, index) => index % stride === 0).slice(0, count);
  return Promise.all(
    selectedNames.map(async (name) => {
      await sleep(random() * spreadMs);
      await source.burst(name);
      const start = Date.now();
      const getSecondsSince = (time: number): number => Math.max(0, time - start) / 1000;
      const [first, full] = [
        getSecondsSince(await waitForCount(workloads, name, 1)),
        getSecondsSince(await waitForCount(workloads, name, BURST_REPLICAS)),
      ];
      return {
        first,
        full,
        changes: (workloads.changes.get(name) ?? []).map(({ at, count }) => ({ at: getSecondsSince(at), count })),
      };
    }),
  );
}
