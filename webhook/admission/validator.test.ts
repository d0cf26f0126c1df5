import { expect, mock, test } from "bun:test";
import { getExclusiveKeys } from "../../engine/admission/rules/conflicts.ts";
import { ApiError } from "../../engine/kube/client.ts";
import { LiveView } from "./live-view.ts";
import { Reservations } from "./reservations.ts";
import { AdmissionValidator } from "./validator.ts";

const CRON = {
  type: "cron",
  metadata: { timezone: "UTC", start: "0 8 * * *", end: "0 9 * * *", desiredReplicas: "2" },
};
const REDIS = { type: "redis", metadata: { address: "127.0.0.1:1", listName: "jobs" } };

function buildObject(name: string, spec = {}, metadata = {}): any {
  return {
    apiVersion: "keda.sh/v1alpha1",
    kind: "ScaledObject",
    metadata: { name, namespace: "shop", uid: name, ...metadata },
    spec: { scaleTargetRef: { name: "web" }, triggers: [CRON], ...spec },
  };
}

/** `cached` is what the informer holds, and `stored` what the API server holds. */
function createFixture({ cached = [] as any[], stored = [] as any[] } = {}) {
  const get = mock(async (path: string) => {
    const object = stored.find(({ metadata }) => path.endsWith(`/scaledobjects/${metadata.name}`));
    if (!object) throw new ApiError(404, "not found");
    return object;
  });
  const onChange = mock();
  const scaledObjects = { onChange, byIndex: (key) => cached.filter((item) => getExclusiveKeys(item).includes(key)) };
  const workloads = {
    getInformer: () => ({ get: () => ({ kind: "Deployment", metadata: { name: "web" }, spec: {} }) }),
  };
  const informers = { kube: { get }, scaledObjects, workloads, hpas: { byIndex: () => [] } };
  const reservations = new Reservations(scaledObjects as any);
  const validator = new AdmissionValidator(informers.kube as any, reservations);
  const getErrorRules = async (object, request = {}) => {
    const view = new LiveView({ informers, mode: "direct", activeController: "keda-ts" } as any);
    const findings = await validator.validate({ uid: "1", operation: "CREATE", object, ...request }, view);
    return findings.filter(({ severity }) => severity === "error").map(({ rule }) => rule);
  };
  const addToCache = (object) => {
    cached.push(object);
    stored.push(object);
    onChange.mock.calls[0][0](object);
  };
  /** Makes the reservation that conflicts with `object` expire now. */
  const expireReservation = (object) => Object.assign(reservations.findConflict(object), { endsAt: 0 });
  return { get, informers, validator, getErrorRules, addToCache, expireReservation };
}

const [FIRST, SECOND] = [buildObject("first"), buildObject("second")];
const INVALID_RANGE = { minReplicaCount: 5, maxReplicaCount: 3 };

test("a valid object is admitted with no API request, and an invalid one is denied", async () => {
  const { get, getErrorRules } = createFixture();
  expect(await getErrorRules(buildObject("invalid", INVALID_RANGE))).toHaveLength(1);
  expect(await getErrorRules(FIRST)).toEqual([]);
  expect(get).not.toHaveBeenCalled();
});

test("an invalid object can be deleted or labelled, but a changed annotation is validated", async () => {
  const { getErrorRules } = createFixture();
  const oldObject = buildObject("a", INVALID_RANGE);
  const reviewUpdate = (metadata) => getErrorRules(buildObject("a", INVALID_RANGE, metadata), { oldObject });
  expect(await getErrorRules(buildObject("a", INVALID_RANGE, { deletionTimestamp: "2027-01-01T00:00:00Z" }))).toEqual(
    [],
  );
  expect(await reviewUpdate({ labels: { team: "shop" } })).toEqual([]);
  expect(await reviewUpdate({ annotations: { "autoscaling.keda.sh/paused-replicas": "many" } })).toHaveLength(1);
});

test.each([
  ["soon", REDIS, ["wait-target"]],
  ["30s", CRON, ["wait-target"]],
  ["30s", REDIS, []],
])("a wait target of %s that is added alone is validated (%#)", async (targetWait, trigger, expected) => {
  const { getErrorRules } = createFixture();
  const spec = { triggers: [trigger] };
  const annotations = { "keda-ts.dev/target-wait": targetWait };
  const annotated = buildObject("a", spec, { annotations });
  expect(await getErrorRules(annotated, { oldObject: buildObject("a", spec) })).toEqual(expected);
  const paused = buildObject("a", spec, { annotations: { ...annotations, "autoscaling.keda.sh/paused": "true" } });
  expect(await getErrorRules(paused, { oldObject: annotated })).toEqual([]);
});

test.each([
  [[FIRST], ["other-scaled-object"]],
  [[], []],
])("a cached conflict is confirmed with the API server (%#)", async (stored, expected) => {
  expect(await createFixture({ cached: [FIRST], stored }).getErrorRules(SECOND)).toEqual(expected);
});

test("a dry run makes no reservation", async () => {
  const { getErrorRules } = createFixture();
  await getErrorRules(FIRST, { dryRun: true });
  expect(await getErrorRules(SECOND)).toEqual([]);
});

test("the second of two concurrent writes is denied once the first is stored", async () => {
  const { getErrorRules, addToCache } = createFixture();
  await getErrorRules(FIRST);
  const pending = getErrorRules(SECOND);
  addToCache(FIRST);
  expect(await pending).toEqual(["other-scaled-object"]);
});

test.each([
  ["failed", [], []],
  ["is stored but not cached", [FIRST], ["other-scaled-object"]],
])("after a reservation expires, its write %s", async (_, stored, expected) => {
  const { getErrorRules, expireReservation } = createFixture({ stored });
  await getErrorRules(FIRST);
  expireReservation(SECOND);
  expect(await getErrorRules(SECOND)).toEqual(expected);
});

test("a concurrent write is denied if the lookup of the reserved object fails", async () => {
  const { get, getErrorRules, expireReservation } = createFixture();
  await getErrorRules(FIRST);
  expireReservation(SECOND);
  get.mockRejectedValue(new ApiError(500, "unavailable"));
  expect(await getErrorRules(SECOND)).toEqual(["other-scaled-object"]);
});

test("a review ends without waiting for a lookup if the API server's timeout leaves no time", async () => {
  const { get, informers, validator } = createFixture();
  get.mockImplementation(() => new Promise(() => {}));
  const object = buildObject("a", { triggers: [{ ...CRON, authenticationRef: { name: "login" } }] });
  const view = new LiveView({
    informers: { ...informers, getAuthentication: () => undefined },
    mode: "direct",
  } as any);
  const review = validator.validate({ uid: "1", operation: "CREATE", object, timeoutMs: 100 }, view);
  expect(Bun.peek.status(review)).toBe("fulfilled");
  expect(get).toHaveBeenCalledTimes(1);
});
