import { expect, test } from "bun:test";
import { openTrigger, readOnce } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";

const buildOwnerContext = (namespace) => ({ owner: { kind: "ScaledObject", namespace, name: "app" } });
const buildTrigger = (url, valueLocation, format = "json") => ({
  type: "metrics-api",
  metadata: { url, valueLocation, format, targetValue: "5" },
});

test("one namespace's hung requests leave sockets for another namespace on the same server", async () => {
  const { promise: released, resolve: release } = Promise.withResolvers();
  const server = await startFakeServer(async ({ url }) => {
    if (url.pathname !== "/fast") await released;
    return { body: { size: 7 } };
  });
  const slowReads = Array.from({ length: 20 }, (_, index) =>
    readOnce(buildTrigger(`${server.url}/${index}`, "size"), buildOwnerContext("slow")),
  );
  await waitUntil(() => server.requests.length >= 16, { description: "the slow namespace to use its sockets" });
  const trigger = { ...buildTrigger(`${server.url}/fast`, "size"), timeoutMs: 10_000 };
  const value = await readOnce(trigger, buildOwnerContext("healthy"));
  release();
  expect(value).toBe(7);
  expect(await Promise.all(slowReads)).toEqual(Array(20).fill(7));
});

test("triggers that share a large response each get their series, and the event loop runs between them", async () => {
  const body = Array.from({ length: 20_000 }, (_, index) => `jobs{queue="q${index}"} ${index}`).join("\n");
  const server = await startFakeServer(() => ({ body }));
  const indexes = Array.from({ length: 40 }, (_, index) => 19_999 - index);
  const readers = indexes.map((index) =>
    openTrigger(buildTrigger(server.url, `jobs{queue="q${index}"}`, "prometheus")),
  );
  let turn = 0;
  let immediate = setImmediate(function countTurn() {
    turn++;
    immediate = setImmediate(countTurn);
  });
  const results = await Promise.all(readers.map(async (reader) => ({ value: await readOnce(reader), turn })));
  clearImmediate(immediate);
  for (const reader of readers) reader.close();
  expect(results.map(({ value }) => value)).toEqual(indexes);
  expect(new Set(results.map(({ turn }) => turn)).size).toBeGreaterThanOrEqual(indexes.length / 2);
});

test("a large response serves the next reads for a short time, and a small one does not", async () => {
  let size = 0;
  const server = await startFakeServer(({ url }) => ({
    body: { size: ++size, padding: " ".repeat(Number(url.pathname.slice(1))) },
  }));
  using large = openTrigger(buildTrigger(`${server.url}/${2 ** 20}`, "size"));
  await waitUntil(async () => {
    const first = await readOnce(large);
    expect(await readOnce(large)).toBe(first);
  });
  const reused = size;
  await waitUntil(async () => (await readOnce(large)) > reused);
  using small = openTrigger(buildTrigger(`${server.url}/0`, "size"));
  expect(await readOnce(small)).toBeLessThan(await readOnce(small));
});
