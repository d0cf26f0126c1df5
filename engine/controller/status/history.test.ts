import { expect, test } from "bun:test";
import { API, buildApiPath } from "../../api/paths.ts";
import { appendEntries, getHistoryName, MAX_HISTORY_BYTES, MAX_HISTORY_ENTRIES } from "../../api/scaling-history.ts";
import { ApiError } from "../../kube/client.ts";
import { createControllerFixture } from "../testing/fixture.ts";

const RECORD_PATH = buildApiPath(API.ScalingHistory, "shop", "scaledobject.app");
const isHistoryRequest = (request: string) => request.includes(API.ScalingHistory.plural);
const getCounts = (kube) => kube.objects.get(RECORD_PATH).spec.entries.map(({ from, to }) => [from, to]);
const buildEntries = (count: number, reason: string) =>
  Array.from({ length: count }, (_, to) => ({ at: "2027-01-01T00:00:00Z", type: "scale", to, reason }));

test("an idle object has no record, and a steady one causes no write", async () => {
  const { kube, clock, applyScaledObject } = await createControllerFixture();
  await applyScaledObject("app", "app", 0);
  await clock.advance(60_000);
  expect(kube.writes.filter(isHistoryRequest)).toEqual([]);
  await applyScaledObject("app", "app", 2);
  await clock.advance(300_000);
  expect(kube.writes.filter(isHistoryRequest)).toHaveLength(1);
  expect(getCounts(kube)).toEqual([[0, 2]]);
});

test("a clean stop writes the pending entries", async () => {
  const { kube, controller, applyScaledObject } = await createControllerFixture();
  await applyScaledObject("app", "app", 2);
  await applyScaledObject("app", "app", 3, 100);
  expect(getCounts(kube)).toHaveLength(1);
  await controller.stop();
  expect(getCounts(kube)).toEqual([
    [0, 2],
    [2, 3],
  ]);
});

test.each([403, 404])(
  "scaling continues while history requests get %d, and the entries are written later",
  async (status) => {
    const { kube, clock, get, applyScaledObject } = await createControllerFixture();
    const request = kube.request.bind(kube);
    kube.request = (method, path, options) =>
      isHistoryRequest(path) ? Promise.reject(new ApiError(status, "rejected")) : request(method, path, options);
    await applyScaledObject("app", "app", 2);
    await applyScaledObject("app", "app", 3);
    expect([get("Deployment", "app").spec.replicas, kube.objects.has(RECORD_PATH)]).toEqual([3, false]);
    kube.request = request;
    await clock.advance(20_000);
    expect(getCounts(kube)).toEqual([
      [0, 2],
      [2, 3],
    ]);
  },
);

test("the record of a deleted object of the same name is replaced", async () => {
  const { kube, applyScaledObject } = await createControllerFixture();
  const metadata = { name: "scaledobject.app", ownerReferences: [{ uid: "deleted" }] };
  kube.put(RECORD_PATH, { metadata, spec: { entries: buildEntries(3, "old") } } as any);
  await applyScaledObject("app", "app", 2);
  expect(getCounts(kube)).toEqual([[0, 2]]);
});

test("a record keeps the newest entries within both limits", () => {
  const short = appendEntries(undefined, { entries: buildEntries(1000, "a") });
  expect([short.entries.length, short.entries.at(-1)?.to, short.isTruncated]).toEqual([MAX_HISTORY_ENTRIES, 999, true]);
  const long = appendEntries(undefined, { entries: buildEntries(200, "é".repeat(400)) });
  expect(Buffer.byteLength(JSON.stringify(long.entries))).toBeWithin(MAX_HISTORY_BYTES - 1000, MAX_HISTORY_BYTES + 2);
  expect(long.entries.at(-1)?.to).toBe(199);
});

test("a repeated write adds no duplicate", () => {
  const added = { entries: buildEntries(2, "a") };
  const reordered = added.entries.map(({ reason, ...rest }) => ({ reason, ...rest }));
  expect(appendEntries({ entries: reordered }, added).entries).toEqual(added.entries);
});

test("the longest object name gives a valid record name", () => {
  expect(getHistoryName({ kind: "ScaledJob", metadata: { name: "a".repeat(253) } } as any)).toMatch(
    /^scaledjob\.\w{64}$/,
  );
});
