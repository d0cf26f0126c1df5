import { expect, test } from "bun:test";
import { generateJobNames } from "./job-names.ts";
import { buildJobManifest, getRevisionAnnotations, planRollout } from "./jobs.ts";
import { isJobReplaceable } from "./replaceable.ts";

function buildScaledJob(spec = {}, metadata = {}): any {
  const jobTargetRef = { template: { spec: { containers: [{ name: "main", image: "v1" }] } } };
  return { metadata: { name: "job", uid: "uid-1", generation: 1, ...metadata }, spec: { jobTargetRef, ...spec } };
}

function buildBatch(object, jobs, jobCount): any[] {
  const names = generateJobNames(object, jobs).take(jobCount).toArray();
  return names.map(({ name }) => buildJobManifest(object, name, names[0].sequence));
}

const getNames = (jobs) => jobs.map(({ metadata }) => metadata.name);

test.each([
  [{}, 0, 1],
  [{ rollout: { propagationPolicy: "foreground" } }, 0, 1],
  [{ rollout: { strategy: "gradual" } }, 0, 0],
  [{ rollout: { strategy: "immediate" } }, 1, 0],
  [{ rollout: { strategy: "default" } }, 1, 0],
  [{ rolloutStrategy: "default", rollout: { strategy: "gradual" } }, 1, 0],
])("under %j, a new template deletes %d Jobs, and %d more if they have not started", (spec, deleted, unstarted) => {
  const edited = buildScaledJob({ ...spec, jobTargetRef: { template: {} } }, { generation: 2 });
  const job = { metadata: { name: "job-x7k2p", annotations: getRevisionAnnotations(buildScaledJob()) } };
  const { outdated, replaceIfUnstarted } = planRollout(edited, getRevisionAnnotations(edited), [job]);
  expect([outdated.length, replaceIfUnstarted.length]).toEqual([deleted, unstarted]);
});

test("a Job stored with a generated name and no batch annotation is left unchanged", () => {
  const object = buildScaledJob({ rollout: { strategy: "immediate" } });
  const annotations = { "scaledjob.keda.sh/generation": "1", "keda-ts.dev/template-hash": "b35e92203142c656" };
  const job = { metadata: { name: "job-x7k2p", generateName: "job-", annotations } };
  expect(planRollout(object, getRevisionAnnotations(object), [job])).toEqual({
    outdated: [],
    replaceIfUnstarted: [],
    adopted: [],
  });
  expect(buildBatch(object, [job], 2)).toEqual(buildBatch(object, [], 2));
});

test("the next batch first requests the names that the previous batch has not created", () => {
  const object = buildScaledJob();
  const history = buildBatch(object, [], 4);
  const batch = buildBatch(object, history, 5);
  const existing = [history[3], batch[0], batch[2], batch[4]];
  const next = getNames(buildBatch(object, existing, 4));
  expect(next.slice(0, 2)).toEqual(getNames([batch[1], batch[3]]));
  expect(next.filter((name) => getNames(history).includes(name))).toEqual([]);
});

test.each(["a".repeat(63), `${"a".repeat(47)}.b`])("the Jobs of %s have valid names that depend on its uid", (name) => {
  const names = ["uid-1", "uid-2"].flatMap((uid) => getNames(buildBatch(buildScaledJob({}, { name, uid }), [], 1)));
  expect(names[0]).toMatch(/^a{47,48}-[0-9a-f]{8}$/);
  expect(names[0]).not.toBe(names[1]);
});

const NOW = Date.parse("2027-01-01T12:00:00Z");
const buildPod = (status, ageSeconds = 1) => ({
  metadata: { name: "pod", creationTimestamp: new Date(NOW - ageSeconds * 1000).toISOString() },
  spec: { nodeName: "node" },
  status: { phase: "Pending", ...status },
});
const buildWaiting = (reason, fields = {}) => ({ containerStatuses: [{ state: { waiting: { reason } }, ...fields }] });
const INITIALIZED = { initContainerStatuses: [{ state: { terminated: {} } }] };

test.each<[string, boolean, object, any[]]>([
  ["no pod", true, {}, []],
  ["an unscheduled pod", true, {}, [{ ...buildPod({}), spec: {} }]],
  ["an image that cannot be pulled", true, {}, [buildPod(buildWaiting("ImagePullBackOff"))]],
  ["a pod that is starting", false, {}, [buildPod(buildWaiting("ContainerCreating"))]],
  ["a pod that has been starting for an hour", true, {}, [buildPod(buildWaiting("ContainerCreating"), 3600)]],
  ["a running pod", false, {}, [buildPod({ phase: "Running" }, 3600)]],
  ["a restarted container", false, {}, [buildPod(buildWaiting("ImagePullBackOff", { restartCount: 1 }))]],
  ["a finished init container", false, {}, [buildPod({ ...INITIALIZED, ...buildWaiting("ErrImagePull") })]],
  ["that and an hour of failures", true, {}, [buildPod({ ...INITIALIZED, ...buildWaiting("ErrImagePull") }, 3600)]],
  ["a failed pod", false, {}, [buildPod({ phase: "Failed" })]],
  ["a failed pod that was deleted", false, { failed: 1 }, []],
  ["an uncounted failure", false, { uncountedTerminatedPods: { failed: ["uid"] } }, []],
])("a Job with %s is replaceable: %p", (_, expected, status, pods) => {
  expect(isJobReplaceable({ metadata: { name: "job" }, status }, pods, NOW)).toBe(expected);
});
