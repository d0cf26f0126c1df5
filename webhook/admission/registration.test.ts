import { expect, test } from "bun:test";
import { getDeprecations } from "../../engine/admission/deprecations.ts";
import { REWRITTEN_KEYS, TRIGGER_TYPES } from "../../engine/triggers/registry.ts";

function getDeprecationKeys(type: string): string[] {
  const keys = new Set(["metricName"]);
  const metadata = new Proxy({}, { get: (_, key) => void keys.add(String(key)) });
  getDeprecations({ type, metadata });
  return [...keys];
}

test("the mutating webhook is called for every key that a trigger type rewrites", () => {
  const rewritten = TRIGGER_TYPES.flatMap((type) => {
    const keys = getDeprecationKeys(type);
    const pairs = keys.flatMap((key) => keys.map((other) => [key, other]));
    return pairs
      .flatMap((pair) => ["1", "false"].map((value) => Object.fromEntries(pair.map((key) => [key, value]))))
      .flatMap((metadata) => getDeprecations({ type, metadata }))
      .flatMap(({ key, rewrite }) => (rewrite ? key : []));
  });
  expect(rewritten).toContain("metricName");
  expect([...new Set(rewritten)].filter((key) => !REWRITTEN_KEYS.includes(key))).toEqual([]);
});
