import { describe, expect, test } from "bun:test";
import { toMetricSample } from "./modes.ts";

function buildSample(mode: string, { ready = 0, unacknowledged = 0, ...overrides }: Record<string, number>) {
  const counts = { ready, waiting: ready, unacknowledged, total: ready + unacknowledged };
  const settings = { mode, value: 20, activationValue: 0, excludeUnacknowledged: false };
  return toMetricSample({ ...counts, publishRate: 0, deliveryRate: 0, ...overrides }, settings);
}

describe.each(["PublishedToDeliveredRatio", "ExpectedQueueConsumptionTime"])("%s", (mode) => {
  test.each([
    [{ ready: 100 }, "messages are waiting and none is being delivered"],
    [{ publishRate: 3 }, "messages are being published and none is being delivered"],
  ])("%j is stalled, and its value is marked as not measured", (stats, stalled) => {
    const sample = buildSample(mode, stats);
    expect(sample).toMatchObject({ stalled, activity: { active: true } });
    expect(sample.value).toBeGreaterThanOrEqual(40);
    expect(sample.details).toContainEqual({ label: "measured value", value: expect.stringContaining("none") });
  });

  test("a queue with deliveries is not stalled", () => {
    expect(buildSample(mode, { ready: 100, publishRate: 9, deliveryRate: 0.2 }).stalled).toBeUndefined();
  });

  test("an empty queue and an idle stream are 0", () => {
    for (const stats of [{}, { ready: 100, waiting: 0 }]) {
      expect(buildSample(mode, stats)).toEqual({ value: 0, details: expect.any(Array) });
    }
  });
});

test.each(["QueueLength", "MessageRate", "DeliverGetRate"])("%s is never stalled", (mode) => {
  expect(buildSample(mode, { ready: 100 }).stalled).toBeUndefined();
});

test("unacknowledged messages without deliveries have an unknown time to drain", () => {
  const sample = buildSample("ExpectedQueueConsumptionTime", { unacknowledged: 100 });
  expect(sample).toMatchObject({ value: 0, incomplete: expect.any(String), activity: { active: true } });
  expect(sample.stalled).toBeUndefined();
});
