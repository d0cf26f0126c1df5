import { afterEach, expect, mock, setSystemTime, test } from "bun:test";
import { TriggerError } from "./errors.ts";
import { ExpiringCache, withTtl } from "./expiring-cache.ts";

const START = Date.parse("2030-01-01T00:00:00Z");
afterEach(() => setSystemTime());

function createCache(load) {
  const cache = new ExpiringCache();
  return async (seconds) => {
    setSystemTime(START + seconds * 1000);
    return (await cache.get("key", new AbortController().signal, load)).value;
  };
}

test("a value is renewed after two thirds of its life", async () => {
  let issued = 0;
  const at = createCache(async () => withTtl(++issued, 90_000));
  expect([await at(0), await at(59), await at(60)]).toEqual([1, 1, 2]);
});

test("an outage is ridden out until the value expires, and no longer", async () => {
  const load = mock(async () => withTtl("token", 90_000));
  const at = createCache(load);
  await at(0);
  load.mockImplementation(() => Promise.reject(new Error("down")));
  expect(await at(89)).toBe("token");
  await expect(at(90)).rejects.toThrow("down");
});

test("a failure is cached for its retryAfterMs", async () => {
  const load = mock(() => Promise.reject(new TriggerError("unavailable", "busy", { retryAfterMs: 30_000 })));
  const at = createCache(load);
  for (const seconds of [0, 10, 29, 30]) await expect(at(seconds)).rejects.toThrow("busy");
  expect(load).toHaveBeenCalledTimes(2);
});
