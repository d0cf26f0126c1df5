import { expect, test } from "bun:test";
import { FakeClock } from "../kube/testing/fakes.ts";
import { sleep } from "../util/clock.ts";
import { HostResolver } from "./host-resolver.ts";

const ADDRESSES = [{ address: "127.0.0.1", family: 4 }];
const RESOLVER_TIMEOUT_MS = 10_000;

/** A name under .unresponsive.test holds its thread for RESOLVER_TIMEOUT_MS, and then fails. */
function createFixture() {
  const clock = new FakeClock();
  const usage = { threadCount: 0, maxThreadCount: 0, hosts: [] };
  const resolver = new HostResolver(
    async (host) => {
      usage.hosts.push(host);
      usage.maxThreadCount = Math.max(usage.maxThreadCount, ++usage.threadCount);
      if (host.endsWith(".unresponsive.test")) await sleep(clock, RESOLVER_TIMEOUT_MS);
      usage.threadCount--;
      if (host.endsWith(".unresponsive.test")) throw new Error("EAI_AGAIN");
      return ADDRESSES;
    },
    4,
    clock,
  );
  const startLookup = (namespace, host) => resolver.resolve(namespace, host).catch((error) => error.message);
  return { clock, usage, startLookup };
}

test("20 unresponsive names in one namespace do not delay another namespace", async () => {
  const { usage, startLookup } = createFixture();
  for (let index = 0; index < 20; index++) startLookup("noisy", `broker-${index}.unresponsive.test`);
  expect(await startLookup("healthy", "broker.test")).toEqual(ADDRESSES);
  expect(usage.hosts).toEqual(["broker-0.unresponsive.test", "broker.test"]);
});

test("names that are known to be unresponsive share one thread, for any number of namespaces", async () => {
  const { clock, usage, startLookup } = createFixture();
  const namespaces = Array.from({ length: 9 }, (_, index) => `noisy-${index}`);
  const startNoisyLookups = () => namespaces.map((name) => startLookup(name, `${name}.unresponsive.test`));
  const firstAttempts = startNoisyLookups();
  await clock.advance(3 * RESOLVER_TIMEOUT_MS);
  expect(await Promise.all(firstAttempts)).toEqual(Array(9).fill("EAI_AGAIN"));
  startNoisyLookups();
  expect(await startLookup("healthy", "broker.test")).toEqual(ADDRESSES);
  expect(await startLookup("noisy-0", "broker.test")).toEqual(ADDRESSES);
  expect(usage).toMatchObject({ threadCount: 1, maxThreadCount: 3 });
});

test("retries join the pending look-up, and a finished look-up is not cached", async () => {
  const { clock, usage, startLookup } = createFixture();
  const attempts = Array.from({ length: 5 }, () => startLookup("noisy", "broker.unresponsive.test"));
  await clock.advance(RESOLVER_TIMEOUT_MS);
  expect(await Promise.all(attempts)).toEqual(Array(5).fill("EAI_AGAIN"));
  await startLookup("healthy", "broker.test");
  await startLookup("healthy", "broker.test");
  expect(usage.hosts).toEqual(["broker.unresponsive.test", "broker.test", "broker.test"]);
});
