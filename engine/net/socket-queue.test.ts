import { afterEach, beforeEach, expect, jest, test } from "bun:test";
import { once } from "node:events";
import { runWithTimeout } from "../util/timing.ts";
import { SocketQueue } from "./socket-queue.ts";

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

async function advance(durationMs) {
  for (let elapsedMs = 0; elapsedMs <= durationMs; elapsedMs += 500) {
    if (elapsedMs > 0) jest.advanceTimersByTime(500);
    for (let turn = 0; turn < 50; turn++) await undefined;
  }
}

/** One socket. Each read records its result in `results`, and without `latencyMs` gets no response. */
function createFixture() {
  const queue = new SocketQueue(1);
  const [results, sentKeys] = [[], []];
  function startRead(key, { timeoutMs = 3000, latencyMs, canMerge = true } = {}) {
    const send = async (signal) => {
      sentKeys.push(key);
      if (latencyMs === undefined) await once(signal, "abort");
      else await new Promise((resolve) => setTimeout(resolve, latencyMs));
      signal.throwIfAborted();
      return "ok";
    };
    runWithTimeout(
      timeoutMs,
      (signal) => queue.run(key, signal, send, { canMerge }),
      () => "timeout",
    ).then((result) => results.push(`${key} ${result}`));
  }
  return { results, sentKeys, startRead };
}

test("the wait for a socket does not count towards the timeout of any merged read", async () => {
  const { results, sentKeys, startRead } = createFixture();
  startRead("slow", { timeoutMs: 30_000, latencyMs: 25_000 });
  startRead("fast", { latencyMs: 500 });
  await advance(1000);
  startRead("fast", { latencyMs: 500 });
  await advance(26_000);
  expect(results).toEqual(["slow ok", "fast ok", "fast ok"]);
  expect(sentKeys).toEqual(["slow", "fast"]);
});

test("requests that cannot be merged are each sent", async () => {
  const { results, sentKeys, startRead } = createFixture();
  for (let index = 0; index < 3; index++) startRead("post", { latencyMs: 2000, canMerge: false });
  await advance(7000);
  expect([results, sentKeys]).toEqual([Array(3).fill("post ok"), Array(3).fill("post")]);
});

test("a server that is down fails each read once it has a socket, and from then on within one timeout", async () => {
  const { results, startRead } = createFixture();
  const keys = ["a", "b", "c"];
  for (const key of keys) startRead(key);
  await advance(4000);
  expect(results).toEqual(["a timeout"]);
  await advance(6000);
  expect(results.splice(0)).toEqual(keys.map((key) => `${key} timeout`));
  for (const key of keys) startRead(key);
  await advance(3000);
  expect(results).toEqual(keys.map((key) => `${key} timeout`));
});

test("the timeout resumes after 30 s without a socket", async () => {
  const { results, sentKeys, startRead } = createFixture();
  startRead("slow", { timeoutMs: 60_000 });
  startRead("fast", { latencyMs: 500 });
  await advance(32_000);
  expect(results).toEqual([]);
  await advance(30_000);
  expect([results, sentKeys]).toEqual([["fast timeout", "slow timeout"], ["slow"]]);
});
