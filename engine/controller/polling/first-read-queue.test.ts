import { expect, test } from "bun:test";
import { FakeClock } from "../../kube/testing/fakes.ts";
import { FirstReadQueue } from "./first-read-queue.ts";

test("first reads start in batches, and a namespace does not wait for another's backlog", async () => {
  const clock = new FakeClock();
  const queue = new FirstReadQueue(clock);
  const started = [];
  const addObject = (namespace) => queue.add(namespace, () => started.push(namespace));
  for (let index = 0; index < 100; index++) addObject("large");
  addObject("small");
  expect(started).toEqual(Array(10).fill("large"));
  await clock.advance(20);
  expect([started.length, started.indexOf("small")]).toEqual([20, 11]);
  await clock.advance(1000);
  addObject("late");
  expect([started.length, started.at(-1)]).toEqual([102, "late"]);
});
