import { describe, expect, test } from "bun:test";
import { measurePods } from "./pod-usage.ts";
import { computeForResource } from "./proposal.ts";

const NOW = Date.parse("2027-01-04T09:00:00Z");
const getTimeSecondsAgo = (seconds) => new Date(NOW - seconds * 1000).toISOString();
const buildContainer = (name, cpu, overrides = {}) => ({
  name,
  resources: { requests: { cpu, memory: "100Mi" } },
  ...overrides,
});

/** Each entry is a pod that requests one core, and what it uses; with no `uses`, it has no sample. */
function measureUsage(entries, resource: any = { name: "cpu" }, utilization = true) {
  const pods = entries.map(
    ({ age = 3600, readyFor = age, ready = "True", phase = "Running", spec, metadata }, index) => ({
      metadata: { name: `pod-${index}`, ...metadata },
      spec: { containers: [buildContainer("main", "1")], ...spec },
      status: {
        phase,
        startTime: getTimeSecondsAgo(age),
        conditions: [{ type: "Ready", status: ready, lastTransitionTime: getTimeSecondsAgo(readyFor) }],
      },
    }),
  );
  const samples = entries.flatMap(({ uses, sidecarUses }, index) => {
    const used = Object.entries({ main: uses, sidecar: sidecarUses }).filter(([, amount]) => amount);
    const containers = used.map(([name, amount]) => ({ name, usage: { [resource.name]: amount } }));
    return uses
      ? [{ metadata: { name: `pod-${index}` }, timestamp: getTimeSecondsAgo(0), window: "30s", containers }]
      : [];
  });
  return measurePods(pods, samples, resource, utilization, NOW) as any;
}

describe("measuring", () => {
  test("utilization is the whole percentage of all requests", () => {
    expect(measureUsage([{ uses: "333000000n" }, { uses: "0.5" }]).value).toBe(41);
  });

  test("an average is in the resource's own unit", () => {
    expect(measureUsage([{ uses: "64Mi" }, { uses: "128Mi" }], { name: "memory" }, false).value).toBe(96 * 2 ** 20);
  });

  test("sidecars count and other init containers do not, unless one container is named", () => {
    const initContainers = [buildContainer("sidecar", "1", { restartPolicy: "Always" }), buildContainer("setup", "8")];
    const pods = [{ uses: "800m", sidecarUses: "200m", spec: { initContainers } }];
    expect([measureUsage(pods).value, measureUsage(pods, { name: "cpu", container: "main" }).value]).toEqual([50, 80]);
  });

  test("with a pod-level request, overhead counts and a container may have no request", () => {
    const getUtilization = (spec) => measureUsage([{ uses: "1", spec }]).value;
    const resources = { requests: { memory: "1Gi" } };
    const containers = [buildContainer("main", "1"), { name: "bare" }];
    const initContainers = [buildContainer("sidecar", "1", { restartPolicy: "Always" }), buildContainer("setup", "4")];
    expect(getUtilization({ resources: { requests: { cpu: "4" } }, overhead: { cpu: "1" } })).toBe(20);
    expect(getUtilization({ resources, containers })).toBe(100);
    expect(getUtilization({ resources, containers, initContainers })).toBe(20);
    expect(getUtilization({ resources, containers, initContainers: initContainers.toReversed() })).toBe(25);
    expect(getUtilization({ overhead: { cpu: "1" } })).toBe(100);
  });

  test("a pod-level request takes the containers' place", () => {
    expect(measureUsage([{ uses: "1", spec: { resources: { requests: { cpu: "4" } } } }]).value).toBe(25);
  });

  test("a missing request fails utilization, and not an average", () => {
    const pods = [{ uses: "1", spec: { containers: [{ name: "main" }] } }];
    expect(measureUsage(pods)).toBe("pod pod-0 has a container with no cpu request");
    expect(measureUsage(pods, { name: "cpu" }, false).value).toBe(1);
  });

  test("no sample is not zero", () => expect(measureUsage([{}])).toBe("no ready pod has cpu metrics yet"));

  test.each([
    [{ metadata: { deletionTimestamp: getTimeSecondsAgo(1) } }, [1, 0]],
    [{ phase: "Failed" }, [1, 0]],
    [{ phase: "Pending" }, [1, 1]],
    [{ age: 60, ready: "False" }, [1, 1]],
    [{ age: 60, readyFor: 10 }, [1, 1]],
    [{ age: 60, readyFor: 40 }, [2, 0]],
    [{ ready: "False" }, [1, 1]],
    [{ ready: "False", readyFor: 10 }, [2, 0]],
  ])("beside a ready pod, %j makes %j ready and unready", (pod, counts) => {
    const { pods } = measureUsage([{ uses: "1" }, { uses: "1", ...pod }]);
    expect([pods.ready.count, pods.unready.count]).toEqual(counts);
  });

  test("memory does not wait for a pod to warm up", () => {
    expect(measureUsage([{ uses: "50Mi", age: 5, ready: "False" }], { name: "memory" }).value).toBe(50);
  });
});

const pending = { phase: "Pending" };
test.each([
  ["every pod is busy", [{ uses: "1" }, { uses: "1" }], 4],
  ["use is within the tolerance", [{ uses: "540m" }, { uses: "540m" }], 2],
  ["starting pods will take the load", [{ uses: "1" }, pending, pending], 3],
  ["starting pods will not be enough", [{ uses: "3" }, pending], 6],
  ["unmeasured pods may be busy", [{ uses: "100m" }, {}], 2],
  ["even busy unmeasured pods leave room", [...Array(5).fill({ uses: "50m" }), {}], 3],
  ["measured pods are exactly on target", [{ uses: "500m" }, {}, {}], 3],
])("at a target of 50 percent, when %s", (_, pods, replicas) => {
  const { value, pods: usage } = measureUsage(pods);
  const input = { value, target: 50, replicas: pods.length, tolerances: { up: 0.1, down: 0.1 } };
  expect(computeForResource(input, true, usage).replicas).toBe(replicas);
});
