import { expect, test } from "bun:test";
import { openTrigger, readInFlight, readResult } from "../../harness/assertions/trigger-reader.ts";
import { LOOPBACK } from "../../harness/process/ports.ts";
import { getBeanstalkd } from "../fixtures/broker-targets.ts";

const { port, openTube } = await getBeanstalkd();
const buildTrigger = (tube, metadata = {}) => ({
  type: "beanstalkd",
  metadata: { server: `${LOOPBACK}:${port}`, tube, value: "1", ...metadata },
});

test("ready and reserved jobs count, delayed jobs on request, and buried jobs never", async () => {
  using client = await openTube("states");
  for (const delay of [0, 0, 0, 0, 3600]) await client.sendCommand(`put 0 ${delay} 3600 3\r\njob`);
  const reserveJob = async () => (await client.sendCommand("reserve")).split(" ")[1];
  await client.sendCommand(`delete ${await reserveJob()}`);
  await client.sendCommand(`bury ${await reserveJob()} 0`);
  await reserveJob();
  const flow = { waiting: 1, inFlight: 1, arrivedTotal: 5, completedTotal: 1 };
  expect(await readResult(buildTrigger("states"))).toMatchObject({ value: 2, includesInFlight: true, flow });
  expect(await readResult(buildTrigger("states", { includeDelayed: "true" }))).toMatchObject({ value: 3 });
  expect(await readInFlight(buildTrigger("states"))).toEqual({ count: 1, progress: 1 });
});

test("pipelined reads get the response for their own tube, and a missing tube is 0", async () => {
  using client = await openTube("pipelined");
  await client.sendCommand("put 0 0 60 3\r\njob");
  const tubes = Array.from({ length: 200 }, (_, index) => (index % 2 ? "pipelined" : "absent"));
  const readers = tubes.map((tube) => openTrigger(buildTrigger(tube)));
  const results = await Promise.all(readers.map((reader) => reader.read()));
  for (const reader of readers) reader.close();
  expect(results).toMatchObject(tubes.map((_, index) => ({ value: index % 2 })));
});
