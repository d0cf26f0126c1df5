import { expect, test } from "bun:test";
import { computeBackoff, runWithTimeout } from "./timing.ts";

test("backoff doubles up to its maximum", () => {
  const delays = [1, 2, 3, 4, 5000].map((failureCount) => computeBackoff(failureCount, { baseMs: 100, maxMs: 500 }));
  expect(delays).toEqual([100, 200, 400, 500, 500]);
});

test("a timeout settles work that ignores the signal, and aborts it with the error", async () => {
  const error = new Error("timed out");
  let workSignal: any;
  const waitForever = (signal) =>
    new Promise(() => {
      workSignal = signal;
    });
  await expect(
    runWithTimeout(1, waitForever, () => {
      throw error;
    }),
  ).rejects.toBe(error);
  expect(workSignal.reason).toBe(error);
  expect(await runWithTimeout(1, waitForever, () => "fallback")).toBe("fallback");
  expect(
    await runWithTimeout(
      60_000,
      async () => "done",
      () => "fallback",
    ),
  ).toBe("done");
});
