import { expect, test } from "bun:test";
import { RecentWork } from "./recent-work.ts";

test("a count above 0 is reused for 2 s, and a count of 0 never", () => {
  const recent = new RecentWork();
  expect(recent.getIfBusy(0)).toBeUndefined();
  recent.record({ count: 3 }, 1000);
  expect(recent.getIfBusy(2999)).toEqual({ count: 3 });
  expect(recent.getIfBusy(3000)).toBeUndefined();
  recent.record({ count: 0 }, 1500);
  expect(recent.getIfBusy(1500)).toBeUndefined();
});
