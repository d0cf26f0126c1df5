import { expect, spyOn, test } from "bun:test";
import { createRunnerReads } from "./runner-jobs.ts";

test("while runners are busy, two lookups follow each read; an idle result is never reused", async () => {
  let [now, requestCount, running] = [0, 0, [{ id: 1 }]];
  using _clock = spyOn(performance, "now").mockImplementation(() => now);
  const { read, readInFlight } = createRunnerReads(async () => {
    requestCount++;
    return { waitingCount: 0, running, details: [] };
  });
  async function countRequests() {
    await read(undefined);
    requestCount = 0;
    for (let index = 0; index < 5; index++, now += 5000) await readInFlight(undefined, {});
    return requestCount;
  }
  expect([await countRequests(), await countRequests()]).toEqual([2, 2]);
  running = [];
  expect(await countRequests()).toBe(5);
});
