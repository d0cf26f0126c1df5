import { expect, test } from "bun:test";
import { FairRotation } from "./fair-rotation.ts";

function createRotation(countsByNamespace, cost = 1) {
  const rotation = new FairRotation();
  for (const [namespace, count] of Object.entries(countsByNamespace)) {
    for (let index = 0; index < count; index++) rotation.add({ namespace, cost, index });
  }
  return rotation;
}

/** The longest run of rounds in which an item of `namespace` was not selected, plus one. */
function measureMaxPeriod(rotation, budget, namespace, roundCount = 60) {
  const lastRounds = new Map(
    rotation
      .list()
      .filter((item) => item.namespace === namespace)
      .map((item) => [item, 0]),
  );
  let maxPeriod = 0;
  for (let round = 1; round <= roundCount; round++) {
    maxPeriod = Math.max(maxPeriod, round - Math.min(...lastRounds.values()));
    for (const item of rotation.select(budget)) if (lastRounds.has(item)) lastRounds.set(item, round);
  }
  return maxPeriod;
}

test("one namespace is selected in rotation, within the budget", () => {
  expect(createRotation({ only: 1000 }).select(100)).toHaveLength(100);
  expect(measureMaxPeriod(createRotation({ only: 1000 }), 100, "only")).toBe(10);
});

test("a large namespace does not delay a small one", () => {
  expect(measureMaxPeriod(createRotation({ large: 10_000, small: 20 }), 100, "small")).toBe(1);
});

test("many small namespaces leave a large one at least half of the budget", () => {
  const small = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`small-${index}`, 1]));
  expect(measureMaxPeriod(createRotation({ ...small, large: 900 }), 100, "large")).toBeLessThanOrEqual(20);
});

test("items that each exceed the budget take turns by namespace", () => {
  const rotation = createRotation({ large: 50 }, 1000);
  rotation.add({ namespace: "small", cost: 1 });
  expect(measureMaxPeriod(rotation, 100, "small")).toBe(2);
});
