import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { sleep, waitUntil } from "../assertions/wait.ts";
import { getLogDir } from "../process/cleanup.ts";
import type { LocalCluster } from "./cluster.ts";
import { builtInPrograms, type Program, runContainer } from "./container.ts";
import { getApiPath, type KubeObject } from "./kube-api.ts";
import { type PodMetrics, servePodMetrics } from "./pod-metrics.ts";

/** Pod annotations that control the fake node. Changing `pending` or `unready` on a live pod takes effect. */
export const podAnnotations = {
  /** "true": the pod is not scheduled. */
  pending: "e2e.keda-ts.dev/pending",
  /** "true": the pod runs but is not Ready. */
  unready: "e2e.keda-ts.dev/unready",
  /** Milliseconds between scheduling and running. */
  startupMs: "e2e.keda-ts.dev/startup-ms",
  /** The pod claims to have started, and become Ready, this many seconds earlier than it did. */
  ageSeconds: "e2e.keda-ts.dev/age-seconds",
  /** A Job's pod exits after this many milliseconds, with `exitCode` or 0. */
  runMs: "e2e.keda-ts.dev/run-ms",
  exitCode: "e2e.keda-ts.dev/exit-code",
} as const;

export interface FakeNode extends PodMetrics {
  /** Runs `program` in place of each pod that starts with this image from now on. */
  registerImage(image: string, program: Program): void;
  /** Ends a Job's pod, once it has been scheduled. */
  finishPod(namespace: string, name: string, exitCode?: number): Promise<void>;
}

interface PodRun {
  pod: KubeObject;
  podIP: string;
  /** SIGTERM. */
  stop: AbortController;
  /** SIGKILL. */
  kill: AbortController;
  exitCode?: number;
  /** Set while the pod runs. */
  reportRunning?: () => Promise<void>;
  ended?: Promise<void>;
}

const NODE = "fake";
const EXIT_ON_SIGTERM = 143;

function getSetting(pod: KubeObject, name: keyof typeof podAnnotations): string | undefined {
  return pod.metadata.annotations?.[podAnnotations[name]];
}

/** Linux routes all of 127.0.0.0/8 to loopback, so a worker can connect from its pod's address with no setup. */
function formatPodIP(index: number): string {
  return `127.${1 + (index >> 14)}.${(index >> 7) & 127}.${1 + (index & 127)}`;
}

function buildStatus({ pod, podIP }: PodRun, startTime: string, exitCode?: number): KubeObject {
  const running = exitCode === undefined;
  const ready = running && getSetting(pod, "unready") !== "true";
  const now = new Date().toISOString();
  const state = running
    ? { running: { startedAt: startTime } }
    : { terminated: { exitCode, startedAt: startTime, finishedAt: now } };
  const conditions = { PodScheduled: true, Initialized: true, ContainersReady: ready, Ready: ready };
  return {
    phase: running ? "Running" : exitCode === 0 ? "Succeeded" : "Failed",
    startTime,
    podIP,
    podIPs: [{ ip: podIP }],
    conditions: Object.entries(conditions).map(([type, value]) => ({
      type,
      status: value ? "True" : "False",
      lastTransitionTime: pod.status.phase === "Running" && type.endsWith("Ready") ? now : startTime,
    })),
    containerStatuses: pod.spec.containers.map(({ name, image }: KubeObject) => ({ name, image, ready, state })),
  };
}

/** Does a scheduler's and a kubelet's part in a pod's life, from inside this process. */
export async function startNode(cluster: LocalCluster): Promise<FakeNode> {
  const { api } = cluster;
  const programs = { ...builtInPrograms };
  const runs = new Map<string, PodRun>();
  let podCount = 0;
  const getPodPath = ({ metadata }: KubeObject): string => getApiPath("Pod", metadata.namespace, metadata.name);
  const logPodError = (pod: KubeObject, error: unknown): void =>
    appendFileSync(join(getLogDir(), "node.log"), `${new Date().toISOString()} ${getPodPath(pod)}: ${error}\n`);

  /** Retries through an API server outage. A 404 or 409 means that the pod was deleted or modified. */
  async function writePod(pod: KubeObject, send: () => Promise<unknown>): Promise<void> {
    const trySend = (): Promise<unknown> =>
      send().catch((error) => [404, 409].includes(error.status) || Promise.reject(error));
    await waitUntil(trySend, { interval: 1000, timeout: 180_000, description: "a write" }).catch((error) =>
      logPodError(pod, error),
    );
  }

  /** Runs the container, restarting it according to restartPolicy, and returns its last exit code. */
  async function execute(run: PodRun): Promise<number> {
    const { podIP, stop, kill } = run;
    const pod: KubeObject = { ...run.pod, status: { ...run.pod.status, podIP } };
    const runMs = getSetting(pod, "runMs");
    if (runMs) setTimeout(() => endContainer(run, Number(getSetting(pod, "exitCode") ?? 0)), Number(runMs));
    while (!stop.signal.aborted) {
      let exitCode = 0;
      await runContainer(api, pod, stop.signal, kill.signal, programs[pod.spec.containers[0].image]).catch((error) => {
        logPodError(pod, error);
        exitCode = 1;
      });
      if (stop.signal.aborted) break;
      if (pod.spec.restartPolicy !== "Always") return exitCode;
      await sleep(1000);
    }
    return run.exitCode ?? EXIT_ON_SIGTERM;
  }

  async function runPod(run: PodRun): Promise<void> {
    const { pod, stop } = run;
    const { name, uid } = pod.metadata;
    await writePod(pod, () =>
      api.post(`${getPodPath(pod)}/binding`, { metadata: { name, uid }, target: { name: NODE } }),
    );
    await sleep(Number(getSetting(pod, "startupMs") ?? 0), undefined, { signal: stop.signal }).catch(() => {});

    const startTime = new Date(Date.now() - 1000 * Number(getSetting(pod, "ageSeconds") ?? 0)).toISOString();
    const reportStatus = (exitCode?: number): Promise<void> =>
      writePod(pod, () => api.patch(`${getPodPath(pod)}/status`, { status: buildStatus(run, startTime, exitCode) }));
    run.reportRunning = reportStatus;
    if (!stop.signal.aborted) await reportStatus();
    const exitCode = await execute(run);
    run.reportRunning = undefined;
    if (pod.spec.restartPolicy !== "Always" && runs.has(uid)) await reportStatus(exitCode);
  }

  function endContainer(run: PodRun, exitCode?: number): void {
    if (!run.stop.signal.aborted) run.exitCode = exitCode;
    run.stop.abort();
    run.kill.abort();
  }

  async function removePod(run: PodRun): Promise<void> {
    run.stop.abort();
    const graceTimer = setTimeout(() => endContainer(run), 1000 * run.pod.metadata.deletionGracePeriodSeconds);
    await run.ended;
    clearTimeout(graceTimer);
    const options = { gracePeriodSeconds: 0, preconditions: { uid: run.pod.metadata.uid } };
    await writePod(run.pod, () => api.delete(getPodPath(run.pod), options));
  }

  function onChange(pod: KubeObject, deleted: boolean): void {
    const { uid, deletionTimestamp } = pod.metadata;
    const run = runs.get(uid) ?? {
      pod,
      podIP: formatPodIP(podCount++),
      stop: new AbortController(),
      kill: new AbortController(),
    };
    const before = runs.get(uid)?.pod;
    run.pod = pod;
    runs.set(uid, run);
    if (deleted) {
      runs.delete(uid);
      endContainer(run);
    } else if (deletionTimestamp) {
      if (!before?.metadata.deletionTimestamp) void removePod(run);
    } else if (!run.ended) {
      if (pod.status.phase === "Pending" && getSetting(pod, "pending") !== "true") run.ended = runPod(run);
    } else if (before && getSetting(before, "unready") !== getSetting(pod, "unready")) {
      void run.reportRunning?.();
    }
  }

  await api.apply({ apiVersion: "v1", kind: "Node", metadata: { name: NODE } });
  const stopWatching = api.watch(getApiPath("Pod"), onChange);
  const metrics = await servePodMetrics(cluster);

  return {
    setUsage: metrics.setUsage,
    registerImage(image, program) {
      programs[image] = program;
    },
    async finishPod(namespace, name, exitCode = 0) {
      const { metadata } = await api.get(getApiPath("Pod", namespace, name));
      await waitUntil(() => runs.get(metadata.uid)?.ended !== undefined, { description: `${name} to be scheduled` });
      const run = runs.get(metadata.uid) as PodRun;
      endContainer(run, exitCode);
      await run.ended;
    },
    async stop() {
      stopWatching();
      const stopping = [...runs.values()];
      runs.clear();
      for (const run of stopping) endContainer(run);
      await metrics.stop();
    },
  };
}
