import { expect, test } from "bun:test";
import { FakeClock } from "../../kube/testing/fakes.ts";
import { TimerQueue } from "../../util/coalescing-timer.ts";
import { Poller } from "./poller.ts";
import { ReadBudgets } from "./read-budgets.ts";

/** Resolves after the second read, which ends the initial jitter. */
async function startPoller(sample, { hasExplicitPollingInterval = false, isWatchExhaustive = false } = {}) {
  const clock = new FakeClock();
  const source = { sample, readCount: 0, onChange: undefined };
  const host = {
    context: { clock, timers: new TimerQueue(clock), readBudgets: new ReadBudgets() },
    pollingConfig: { pollingMs: 30_000, hasExplicitPollingInterval },
    afterRead: () => source.readCount++,
  };
  const reader = {
    endpoint: "broker",
    isWatchExhaustive,
    metric: { defaultPollIntervalMs: 1000, readsPerSecond: 100 },
    read: async () => ({ ok: true, at: clock.now(), ...source.sample }),
    watchForChange(onChange) {
      source.onChange = onChange;
      return () => {
        source.onChange = undefined;
      };
    },
  };
  const poller = new Poller(host, { index: 0, name: "queue" }, () => reader);
  poller.schedule();
  while (source.readCount < 2) await clock.advance(isWatchExhaustive ? 1000 : 100);
  return { clock, source, poller, host };
}

test("an idle trigger keeps KEDA's interval until its source reports a change", async () => {
  const { clock, source, poller } = await startPoller({ value: 0 });
  await clock.advance(35_000);
  expect(source.readCount).toBe(3);
  source.sample = { value: 5 };
  source.onChange();
  await clock.advance(100);
  expect(poller.latest.value).toBe(5);
  await clock.advance(3200);
  expect(source.readCount).toBe(7);
});

test("an exhaustive watch replaces the regular reads only while the workload has no replicas", async () => {
  const { clock, source, poller, host } = await startPoller({ value: 0 }, { isWatchExhaustive: true });
  await clock.advance(290_000);
  expect(source.readCount).toBe(2);
  host.pollingConfig.activeIntervalMs = 15_000;
  poller.schedule();
  await clock.advance(20_000);
  expect(source.readCount).toBe(4);
});

test("closing the poller cancels the watch", async () => {
  const { source, poller } = await startPoller({ value: 0 });
  expect(source.onChange).toBeFunction();
  poller.close();
  expect(source.onChange).toBeUndefined();
});

test.each([
  ["a value above 0", { value: 1 }, false],
  ["an incomplete sample", { value: 0, incomplete: "a node is down" }, false],
  ["a failed read", { ok: false, error: "down" }, false],
  ["a configured pollingInterval", { value: 0 }, true],
])("there is no watch with %s", async (_, sample, hasExplicitPollingInterval) => {
  expect((await startPoller(sample, { hasExplicitPollingInterval })).source.onChange).toBeUndefined();
});
