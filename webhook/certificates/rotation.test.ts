import { expect, test } from "bun:test";
import { issueCertificate } from "./issue.ts";
import { getRotationAction } from "./rotation.ts";

const DAY = 86_400_000;
const start = Date.parse("2030-01-01T00:00:00Z");
const spec = { names: ["keda-ts.keda.svc", "127.0.0.1"], lifetimeMs: 90 * DAY };
const certificates = {
  current: await issueCertificate(spec, start - 30 * DAY),
  next: await issueCertificate(spec, start),
};

test("it rotates after a third of the lifetime, long before anything expires", () => {
  const actions = [0, 29, 30, 89, 90].map((days) => getRotationAction(certificates, spec, start + days * DAY));
  expect(actions).toEqual(["keep", "keep", "rotate", "rotate", "regenerate"]);
});

test("the previous certificate is trusted for minutes only", () => {
  const rotated = { ...certificates, previous: "old" };
  expect(getRotationAction(rotated, spec, start + 60_000)).toBe("keep");
  expect(getRotationAction(rotated, spec, start + 600_000)).toBe("remove-previous");
});

test("a changed lifetime never lets a certificate run out", () => {
  expect(getRotationAction(certificates, { ...spec, lifetimeMs: 3650 * DAY }, start + 30 * DAY)).toBe("rotate");
  expect(getRotationAction(certificates, { ...spec, lifetimeMs: 3 * DAY }, start + DAY)).toBe("rotate");
});

test("no keyring, or one for another name, starts afresh", () => {
  expect(getRotationAction(undefined, spec, start)).toBe("regenerate");
  expect(getRotationAction(certificates, { ...spec, names: ["keda.svc"] }, start)).toBe("regenerate");
});
