import { expect, test } from "bun:test";
import { LearnedRatesWriter, parseLearnedRates } from "./learned-rates.ts";

const KEY = "keda-ts.dev/learned-rates";

function createFixture() {
  const object: any = { metadata: { name: "app", namespace: "shop", annotations: {} } };
  const config = { targetWaitMs: 30_000 as number | undefined };
  const writes: unknown[] = [];
  let now = 0;
  const patch = async (_, { metadata }) => {
    writes.push(metadata.annotations[KEY]);
    object.metadata.annotations[KEY] = metadata.annotations[KEY] ?? undefined;
  };
  const context = {
    clock: { now: () => now },
    writes: { enqueueStatus: (send) => send() },
    informers: { kube: { patch } },
  };
  const writer = new LearnedRatesWriter({ object, config, context } as any);
  function runFor(seconds: number, rate?: number) {
    const backlogs = [{ metricName: "s0-orders", service: { estimate: rate && { rate, method: "counters" } } }];
    for (const end = now + seconds * 1000; now < end; now += 1000) writer.update({ startup: {}, backlogs } as any);
  }
  return { object, config, writes, runFor };
}

test("a rate is stored once learned, and again only after a large change and ten minutes", () => {
  const { object, writes, runFor } = createFixture();
  runFor(60);
  expect(writes).toEqual([]);
  runFor(20, 2.00004);
  expect(parseLearnedRates(object)).toEqual({ serviceRates: { "s0-orders": { rate: 2, method: "counters" } } });
  runFor(500, 4);
  runFor(3600, 2.3);
  expect(writes).toHaveLength(1);
  runFor(20, 4);
  expect(parseLearnedRates(object)?.serviceRates["s0-orders"]?.rate).toBe(4);
});

test("the annotation is removed with the wait target, and not written without one", () => {
  const { config, writes, runFor } = createFixture();
  runFor(20, 2);
  config.targetWaitMs = undefined;
  runFor(3600, 5);
  expect(writes).toEqual([expect.any(String), null]);
});

test.each([
  "",
  "{",
  "null",
  '{"serviceRates":{"s0-a":{"rate":0,"method":"counters"}}}',
  '{"startupMs":-1,"serviceRates":{}}',
])("the invalid annotation %p is ignored", (text) => {
  expect(parseLearnedRates({ metadata: { annotations: { [KEY]: text } } } as any)).toBeUndefined();
});
