import { expect, test } from "bun:test";
import { setImmediate } from "node:timers/promises";
import { WriteQueue } from "./write-queue.ts";

function createQueues() {
  const root = new WriteQueue(() => true);
  const sent = [];
  const sendHungWrite = () => new Promise(() => sent.push("hung"));
  const createRecordingWrite = (name) => async () => sent.push(name);
  return {
    slow: root.restrict("slow", () => true),
    healthy: root.restrict("healthy", () => true),
    sent,
    hang: sendHungWrite,
    record: createRecordingWrite,
  };
}

test.each(["enqueueScale", "enqueueJob", "enqueueStatus"])(
  "%s: hung writes of one namespace delay no other namespace",
  async (method) => {
    const { slow, healthy, sent, hang, record } = createQueues();
    for (let index = 0; index < 200; index++) void slow[method](hang);
    void healthy[method](record("healthy"));
    await setImmediate();
    expect(sent).toContain("healthy");
    expect(sent.length).toBeLessThanOrEqual(17);
  },
);

test("a /scale write does not wait behind the Job creations of its own namespace", async () => {
  const { slow, sent, hang, record } = createQueues();
  for (let index = 0; index < 200; index++) void slow.enqueueJob(hang);
  void slow.enqueueScale(record("scale"));
  await setImmediate();
  expect(sent).toContain("scale");
});
