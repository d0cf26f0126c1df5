import { afterEach, expect, setSystemTime, test } from "bun:test";
import { indexChannels } from "./channels.ts";
import { InFlightReader } from "./in-flight-reader.ts";

afterEach(() => setSystemTime());

test("consumers without a listed channel count as new for 10 s, and then as hidden", async () => {
  const queue = { name: "jobs", type: "classic", messages: 1, messages_ready: 0, messages_unacknowledged: 1 };
  const api = {
    getChannelIndex: async () => indexChannels([], []),
    getQueueTotals: async () => queue,
    getQueueStatistics: async () => ({ ...queue, consumers: 3 }),
  };
  const reader = new InFlightReader(api, { queueName: "jobs" });
  const results = [];
  // The last look-up belongs to a later scale-down.
  for (const second of [0, 9, 10, 15, 60]) {
    setSystemTime(Date.UTC(2027, 0, 4, 0, 0, second));
    results.push(await reader.read(new AbortController().signal));
  }
  const [unattributed, total] = [
    { count: 1, queueCount: 1, consumers: [] },
    { count: 1, progress: 0 },
  ];
  expect(results).toEqual([unattributed, unattributed, total, total, unattributed]);
});

test.each([false, true])(
  "a classic queue that the totals listing omits fails the look-up (useRegex: %p)",
  async (useRegex) => {
    const statistics = { name: "jobs", type: "classic", messages: 0, messages_ready: 0 };
    const api = {
      getChannelIndex: async () => indexChannels([], []),
      getQueueTotals: async () => ({ name: "jobs", type: "classic" }),
      getVhostTotals: async () => new Map(),
      listQueueTotals: async () => [],
      getQueueStatistics: async () => statistics,
      listQueueStatistics: async () => ({ queues: [statistics] }),
      needsLeaderTotals: async () => false,
    };
    const lookup = new InFlightReader(api, { queueName: "jobs", useRegex }).read(new AbortController().signal);
    await expect(lookup).rejects.toMatchObject({ code: "unavailable" });
  },
);
