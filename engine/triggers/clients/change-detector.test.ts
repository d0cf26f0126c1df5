import { expect, test } from "bun:test";
import { FakeClock } from "../../kube/testing/fakes.ts";
import { ChangeDetector, MIN_TRIGGER_COUNT } from "./change-detector.ts";

function createFixture() {
  const clock = new FakeClock();
  const source = { changedNames: [], isDown: false, batches: [] };
  const probe = {
    batchSize: 2,
    getLimits: () => ({ budget: 100, intervalMs: 1000 }),
    async findChanged(names) {
      source.batches.push(names);
      if (source.isDown) throw new Error("down");
      return names.map((name) => source.changedNames.includes(name));
    },
  };
  const detector = Object.assign(new ChangeDetector(probe, 60_000, clock), { triggerCount: MIN_TRIGGER_COUNT });
  const notifiedNames = [];
  const watchName = (name) => detector.watch("shop", name, () => notifiedNames.push(name));
  return { clock, source, detector, notifiedNames, watchName };
}

test("notifies once of a change, in batches, and stops when nothing is watched", async () => {
  const { clock, source, notifiedNames, watchName } = createFixture();
  const [cancelFirst, , cancelThird] = ["a", "b", "c"].map(watchName);
  source.changedNames = ["b"];
  await clock.advance(2500);
  cancelFirst();
  cancelThird();
  await clock.advance(5000);
  expect(notifiedNames).toEqual(["b"]);
  expect(source.batches).toEqual([["a", "b"], ["c"], ["a", "c"]]);
});

test("a failed batch ends every watch, and new ones are declined until the backoff ends", async () => {
  const { clock, source, notifiedNames, watchName } = createFixture();
  for (const name of ["a", "b", "c"]) watchName(name);
  source.isDown = true;
  await clock.advance(1500);
  expect(notifiedNames).toEqual(["a", "b", "c"]);
  expect(watchName("a")).toBeUndefined();
  await clock.advance(2000);
  expect(watchName("a")).toBeFunction();
});

test("too few triggers are not watched", async () => {
  const { clock, detector, notifiedNames, watchName } = createFixture();
  watchName("a");
  detector.triggerCount--;
  expect(watchName("b")).toBeUndefined();
  await clock.advance(1500);
  expect(notifiedNames).toEqual(["a"]);
});
