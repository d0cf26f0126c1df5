// The same traces go to direct mode and, through HPA mode, to the real kube-controller-manager.
import { expect, test } from "bun:test";
import { sleep, waitUntil } from "../../harness/assertions/wait.ts";
import { podAnnotations } from "../../harness/cluster/node.ts";
import { buildQueueTrigger, buildScaledObject, buildWorkload } from "../../harness/cluster/objects.ts";
import { buildBehavior, buildGaugeTrigger, env, rabbit, SYNC_MS } from "./fixture.ts";

type Kind = "AverageValue" | "Value" | "cpu" | "backlog";

/** A load, where one replica's share is 10, and the counts that it should lead to, in order. */
type TraceStep = [load: number | undefined, ...counts: number[]];

interface Trace {
  kind: Kind;
  from: number;
  rules?: object;
  max?: number;
  steps: TraceStep[];
}

/** Plays the trace in one mode, and gives every count that the workload had. */
async function replayTrace(mode: "direct" | "hpa", { kind, from, rules, max = 30, steps }: Trace) {
  const ns = await env.createNamespace(mode);
  const pod = {
    annotations: { [podAnnotations.ageSeconds]: "600" },
    container: { resources: { requests: { cpu: "1" } } },
  };
  await ns.apply(buildWorkload("app", { replicas: from, ...pod }));
  const counts = await ns.recordReplicas("app");
  let load: number | undefined = from * 10;
  // The HPA multiplies a Value by the ready pods, so while those lag behind the count, the gauge returns no value.
  async function getValuePerReplica() {
    const [pods, replicas] = await Promise.all([ns.list("Pod"), ns.getReplicas("app")]);
    const isStable = pods.length === replicas && pods.every(({ status }) => status.phase === "Running");
    return load && isStable ? load / replicas : undefined;
  }
  const triggers = {
    AverageValue: () => buildGaugeTrigger(() => load),
    Value: () => buildGaugeTrigger(getValuePerReplica, { metricType: "Value" }),
    cpu: () => ({ type: "cpu", metricType: "Utilization", metadata: { value: "50" } }),
    backlog: () => buildQueueTrigger(rabbit.amqpUrl, ns.name),
  };
  env.node.setUsage(ns.name, () => (load ? { cpu: `${Math.floor((load * 50) / (counts.at(-1) ?? 1))}m` } : undefined));
  if (kind === "backlog") await rabbit.declare(ns.name).then(() => rabbit.publish(ns.name, from * 10));
  const isSettledAt = async (count?: number) => {
    const { spec, status } = await ns.get("Deployment", "app");
    return [spec.replicas, status.replicas, status.readyReplicas].every((item) => item === count);
  };
  await waitUntil(() => isSettledAt(from));
  const spec = { minReplicaCount: 1, maxReplicaCount: max, triggers: [triggers[kind]()], ...buildBehavior(rules) };
  await ns.apply(buildScaledObject("app", spec, { labels: { mode } }));
  await ns.waitForCondition("app", mode === "hpa" ? "HPAActive" : "Ready");

  let expected = from;
  for (const [next, ...path] of steps) {
    if (kind === "backlog") await rabbit.publish(ns.name, (next ?? 0) - (load ?? 0));
    load = next;
    expected = path.at(-1) ?? expected;
    if (path.length === 0) await sleep(2.5 * SYNC_MS);
    await waitUntil(() => isSettledAt(expected)).catch(() => {
      throw new Error(`${mode} went ${counts.join(", ")}, and not on to ${expected}`);
    });
  }
  await sleep(1.5 * SYNC_MS);
  return counts;
}

const noScaleDownWindow = { scaleDown: { stabilizationWindowSeconds: 0 } };
const buildPodsPolicy = (value: number) => ({ type: "Pods", value, periodSeconds: 4 });
const buildPercentPolicy = (value: number) => ({ type: "Percent", value, periodSeconds: 4 });

const traces: Record<string, Trace> = {
  "AverageValue, no behavior: doubles, keeps the tolerance, holds the window": {
    kind: "AverageValue",
    from: 1,
    // Within a minute of a scale-up, direct mode takes the HPA's steps too.
    steps: [[20, 2], [100, 4, 8, 10], [109], [115, 12], [20]],
  },
  "AverageValue, the default policies of a behavior": {
    kind: "AverageValue",
    from: 1,
    rules: noScaleDownWindow,
    // The first increase has to leave the policies' 15 s period.
    steps: [[20, 2], [20], [20], [20], [20], [80, 6, 8], [73], [30, 3]],
  },
  "AverageValue, the larger of two policies up and the smaller down": {
    kind: "AverageValue",
    from: 1,
    rules: {
      scaleUp: { policies: [buildPodsPolicy(2), buildPercentPolicy(100)] },
      scaleDown: {
        stabilizationWindowSeconds: 0,
        selectPolicy: "Min",
        policies: [buildPodsPolicy(3), buildPercentPolicy(50)],
      },
    },
    steps: [
      [90, 3, 6, 9],
      // A policy counts from the start of its period, so the last rise has to be out of it.
      [90],
      [10, 6, 3, 1],
    ],
  },
  "AverageValue, scale-down disabled, within the maximum": {
    kind: "AverageValue",
    from: 2,
    max: 5,
    rules: { scaleDown: { stabilizationWindowSeconds: 0, selectPolicy: "Disabled" } },
    steps: [[200, 5], [10]],
  },
  "AverageValue, a scale-up window outlasts a rise": {
    kind: "AverageValue",
    from: 2,
    rules: { scaleUp: { stabilizationWindowSeconds: 120 }, ...noScaleDownWindow },
    steps: [[60], [10, 1]],
  },
  "AverageValue, a source that fails and comes back": {
    kind: "AverageValue",
    from: 4,
    rules: noScaleDownWindow,
    steps: [[undefined], [20, 2]],
  },
  "Value, no behavior": { kind: "Value", from: 2, steps: [[40, 4], [43], [70, 7], [20]] },
  "Value, with behavior": { kind: "Value", from: 2, rules: noScaleDownWindow, steps: [[50, 5], [46], [20, 2]] },
  "cpu, no behavior": { kind: "cpu", from: 2, steps: [[40, 4], [43], [50, 5], [20]] },
  "cpu, with behavior": { kind: "cpu", from: 2, rules: noScaleDownWindow, steps: [[50, 5], [undefined], [20, 2]] },
  "a backlog, with a written scale-up policy": {
    kind: "backlog",
    from: 1,
    rules: { scaleUp: { policies: [buildPodsPolicy(2)] } },
    steps: [[60, 3, 5, 6]],
  },
};

for (const [name, trace] of Object.entries(traces)) {
  test.concurrent(`both agree: ${name}`, async () => {
    const [direct, hpa] = await Promise.all([replayTrace("direct", trace), replayTrace("hpa", trace)]);
    expect(direct).toEqual(hpa);
    expect(hpa).toEqual([trace.from, ...trace.steps.flatMap(([, ...counts]) => counts)]);
  });
}

test.concurrent("they differ as documented: a backlog skips the HPA's steps", async () => {
  const trace: Trace = { kind: "backlog", from: 1, steps: [[90, 9]] };
  const [direct, hpa] = await Promise.all([replayTrace("direct", trace), replayTrace("hpa", trace)]);
  expect(direct).toEqual([1, 9]);
  expect(hpa).toEqual([1, 4, 8, 9]);
});

test.concurrent("they differ as documented: a confirmed surge skips the HPA's later steps", async () => {
  const trace: Trace = { kind: "AverageValue", from: 1, steps: [[180, 18]] };
  const [direct, hpa] = await Promise.all([replayTrace("direct", trace), replayTrace("hpa", trace)]);
  expect(direct).not.toContain(16);
  expect(hpa).toEqual([1, 4, 8, 16, 18]);
});
