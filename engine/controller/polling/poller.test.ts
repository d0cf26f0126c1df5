import { expect, test } from "bun:test";
import { FakeClock } from "../../kube/testing/fakes.ts";
import { TimerQueue } from "../../util/coalescing-timer.ts";
import { Poller } from "./poller.ts";
import { ReadBudgets } from "./read-budgets.ts";

test("a rejected read is a failed poll without its message, and polling continues", async () => {
  const clock = new FakeClock();
  const results = [];
  const host = {
    context: { clock, timers: new TimerQueue(clock), readBudgets: new ReadBudgets() },
    pollingConfig: { pollingMs: 5000, hasExplicitPollingInterval: true },
    afterRead: ({ latest }) => results.push(latest.ok ? latest.value : latest.error),
  };
  const readSample = async () =>
    results.length === 0 ? Promise.reject(new Error("secret")) : { ok: true, at: clock.now(), value: 7 };
  const poller = new Poller(host, { index: 0, name: "queue" }, () => ({ read: readSample }));
  poller.schedule();
  await clock.advance(11_000);
  poller.close();
  await clock.advance(11_000);
  expect(results).toEqual(["internal error while polling the trigger", 7, 7]);
});
