// "This trigger scales a workload", cheaply: one cluster with no pods, and one controller on each runtime.
import assert from "node:assert/strict";
import { startCluster } from "../cluster/cluster.ts";
import type { Namespace } from "../cluster/namespace.ts";
import {
  buildQuickScaleDown,
  buildScaledObject,
  buildSecretAuthentication,
  buildWorkload,
} from "../cluster/objects.ts";
import { type KedaTs, type KedaTsOptions, startKedaTs } from "../keda-ts.ts";
import { SECRET_CANARY, type TriggerSpec } from "./trigger-reader.ts";
import { memoizeStart, waitUntil } from "./wait.ts";

/** Bun runs as the executable that ships, where a library may fail to find a part that it loads late. */
export const RUNTIMES = ["compiled", "deno"] as const;
type Runtime = (typeof RUNTIMES)[number];

/** A Deployment and its ScaledObject, both called `app`, in a namespace of their own. */
export interface ScaledWorkload {
  ns: Namespace;
  waitForReplicas(replicas: number): Promise<void>;
  /** Waits until the ScaledObject's status matches. */
  waitForStatusText(text: RegExp): Promise<void>;
  /** Throws if `SECRET_CANARY` is in the status, an event, the log, a metric or the explanation. */
  expectNoSecretLeak(): Promise<void>;
}

export interface ScalingFixture {
  deploy(runtime: Runtime, trigger: TriggerSpec): Promise<ScaledWorkload>;
}

function createScaledWorkload(ns: Namespace, controller: KedaTs): ScaledWorkload {
  const getStatus = async (): Promise<string> => JSON.stringify((await ns.get("ScaledObject", "app")).status ?? {});
  return {
    ns,
    waitForReplicas: (replicas) =>
      ns
        .waitForReplicas("app", replicas)
        .catch(async (error: Error) => assert.fail(`${error.message}: ${await getStatus()}`)),
    waitForStatusText: (text) =>
      waitUntil(async () => assert.match(await getStatus(), text), { description: `the status to say ${text}` }),
    async expectNoSecretLeak() {
      const explainResult = await ns.kubectl(["keda", "explain", "app", "-o", "json"]);
      assert.match(explainResult.stdout, /"desiredReplicas"/, explainResult.stderr);
      const displayed = [
        await getStatus(),
        await ns.listEvents("app"),
        controller.readOutput(),
        await controller.getMetrics(),
        explainResult,
      ];
      assert.doesNotMatch(JSON.stringify(displayed), new RegExp(SECRET_CANARY));
    },
  };
}

export async function createFixture({
  args = [],
  env,
}: Pick<KedaTsOptions, "args" | "env"> = {}): Promise<ScalingFixture> {
  const cluster = await startCluster({ controllerManager: false });
  await cluster.installCrds();
  const startController = (runtime: Runtime): Promise<KedaTs> => {
    const share = ["--no-webhook", "--namespace", "default", "--shard", runtime, "--selector", `runtime=${runtime}`];
    const timingFlags = ["--sync-period", "1s", "--http-timeout", "10s"];
    return startKedaTs({ kubeconfig: cluster.kubeconfig, runtime, env, args: [...share, ...timingFlags, ...args] });
  };
  const [compiled, deno] = await Promise.all([startController("compiled"), startController("deno")]);
  return {
    async deploy(runtime, { auth, ...trigger }) {
      const ns = await cluster.createNamespace(runtime);
      const triggers = [{ ...trigger, authenticationRef: auth && { name: "auth" } }];
      const spec = { ...buildQuickScaleDown(), pollingInterval: 1, triggers };
      const credentials = auth ? buildSecretAuthentication("auth", auth) : [];
      await ns.apply(credentials, buildWorkload("app"), buildScaledObject("app", spec, { labels: { runtime } }));
      return createScaledWorkload(ns, { compiled, deno }[runtime]);
    },
  };
}

/** The fixture that every file of this test process shares. */
export const getScalingFixture: () => Promise<ScalingFixture> = memoizeStart(() => createFixture());
