import { expect, test } from "bun:test";
import { readInFlight, readResult } from "../../harness/assertions/trigger-reader.ts";
import { LOOPBACK, reservePort } from "../../harness/process/ports.ts";
import { startNsqd, startNsqLookupd } from "../../servers/fakes/nsq.ts";

const buildClient = (host, in_flight_count) => ({
  hostname: `worker-${host}`,
  remote_address: `10.0.0.${host}:4000`,
  in_flight_count,
  finish_count: 2,
});
const [first, second, closedPort] = await Promise.all([
  startNsqd([{ depth: 4, in_flight_count: 1, message_count: 9, clients: [buildClient(1, 1), buildClient(2, 0)] }]),
  startNsqd([{ depth: 2, in_flight_count: 2, message_count: 6, clients: [buildClient(1, 2)] }]),
  reservePort(),
]);

function buildTrigger(lookupdPorts, metadata = {}) {
  const nsqLookupdHTTPAddresses = lookupdPorts.map((port) => `${LOOPBACK}:${port}`).join();
  return { type: "nsq", metadata: { nsqLookupdHTTPAddresses, topic: "jobs", channel: "workers", ...metadata } };
}

const startLookupd = async (...nsqdPorts) => (await startNsqLookupd(nsqdPorts)).port;

test("each nsqd counts once, and a worker's connections are merged", async () => {
  const trigger = buildTrigger([await startLookupd(first.port), await startLookupd(first.port, second.port)]);
  const flow = { waiting: 6, inFlight: 3, arrivedTotal: 15, completedTotal: 6 };
  expect(await readResult(trigger)).toMatchObject({ value: 6, flow, includesInFlight: false, incomplete: undefined });
  expect(await readInFlight(trigger)).toMatchObject({
    count: 3,
    consumers: [
      { address: "10.0.0.1", name: "worker-1", count: 3, progress: 4 },
      { address: "10.0.0.2", name: "worker-2", count: 0 },
    ],
  });
});

test.each([
  ["no channel", [], 8],
  ["only another channel", [{ channel_name: "audit", depth: 5 }], 8],
  ["a paused channel", [{ depth: 5, paused: true }], 0],
])("a topic of depth 8 with %s, %j, is %d", async (_, channels, value) => {
  const nsqd = await startNsqd(channels, 8);
  expect(await readResult(buildTrigger([await startLookupd(nsqd.port)]))).toMatchObject({ value });
});

test("a topic that no node has is 0, with a warning", async () => {
  const trigger = buildTrigger([await startLookupd(first.port)], { topic: "absent" });
  expect(await readResult(trigger)).toMatchObject({ value: 0, warning: expect.stringContaining("no nsqd") });
});

test("a node that deleted the topic after the lookup adds nothing", async () => {
  const nsqd = await startNsqd(undefined);
  const trigger = buildTrigger([await startLookupd(first.port, nsqd.port)]);
  expect(await readResult(trigger)).toMatchObject({ value: 4, incomplete: undefined });
});

test("the 404 of a server that is not nsqlookupd is an error", async () => {
  expect(await readResult(buildTrigger([first.port]))).toMatchObject({ ok: false, code: "not-found" });
});

test("one nsqd or nsqlookupd that is down makes the sample incomplete", async () => {
  const incomplete = expect.stringContaining(`:${closedPort}`);
  for (const ports of [[await startLookupd(first.port, closedPort)], [closedPort, await startLookupd(first.port)]]) {
    expect(await readResult(buildTrigger(ports))).toMatchObject({ value: 4, incomplete, flow: undefined });
    expect(await readInFlight(buildTrigger(ports))).toEqual({ error: incomplete });
  }
});

test("the read fails if every nsqd is down", async () => {
  const trigger = buildTrigger([await startLookupd(closedPort)]);
  expect(await readResult(trigger)).toMatchObject({ ok: false, code: "connection" });
});
