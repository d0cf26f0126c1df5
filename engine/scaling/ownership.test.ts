import { expect, test } from "bun:test";
import { canAdoptHpa, selectOwner } from "./ownership.ts";

const buildObject = (name, metadata = {}, status = undefined): any => ({
  metadata: { name, uid: name, creationTimestamp: "2027-01-02T00:00:00Z", ...metadata },
  spec: {},
  status,
});
const older = { creationTimestamp: "2027-01-01T00:00:00Z" };
const scaling = { originalReplicaCount: 0 };
const rejected = { ...scaling, conditions: [{ type: "Ready", status: "False", reason: "ScaledObjectCheckFailed" }] };
const withReplaces = (name) => ({ annotations: { "keda-ts.dev/replaces": name } });

test.each([
  ["the lower UID", buildObject("a"), buildObject("b")],
  ["the older", buildObject("b", older), buildObject("a")],
  ["the one that already scales it", buildObject("b", {}, scaling), buildObject("a", older)],
  ["the one that was not refused", buildObject("b", {}, scaling), buildObject("a", older, rejected)],
  ["the one that replaces the other", buildObject("b", withReplaces("a")), buildObject("a", older, scaling)],
  [
    "the one that stays",
    buildObject("b"),
    buildObject("a", { ...withReplaces("b"), deletionTimestamp: "2027-01-03T00:00:00Z" }, scaling),
  ],
  [
    "the incumbent of two that replace each other",
    buildObject("b", withReplaces("a"), scaling),
    buildObject("a", withReplaces("b")),
  ],
])("%s owns the workload, in either order", (_, winner, nonOwner) => {
  expect([selectOwner([winner, nonOwner]), selectOwner([nonOwner, winner])]).toEqual([winner, winner]);
});

const withOwner = (name) => ({ ownerReferences: [{ kind: "ScaledObject", name }] });
const transfer = { annotations: { "scaledobject.keda.sh/transfer-hpa-ownership": "true" } };
test.each([
  ["its own", {}, withOwner("app"), true],
  ["its predecessor's", withReplaces("old"), withOwner("old"), true],
  ["another object's", transfer, withOwner("other"), false],
  ["a user's of the same name", {}, {}, false],
  ["a user's that is transferred", transfer, {}, true],
  ["a user's of another name", transfer, { name: "mine" }, false],
  ["a user's that waives its claim", {}, { annotations: { "validations.keda.sh/hpa-ownership": "false" } }, true],
])("taking an HPA: %s", (_, metadata, hpa, may) => {
  expect(canAdoptHpa(buildObject("app", metadata), { metadata: { name: "keda-hpa-app", ...hpa } } as any)).toBe(may);
});
