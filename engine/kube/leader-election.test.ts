import { expect, spyOn, test } from "bun:test";
import { LeaderElector } from "./leader-election.ts";
import { FakeClock, FakeKubeClient } from "./testing/fakes.ts";

async function startElectors() {
  const clients = { kube: new FakeKubeClient(), clock: new FakeClock() };
  const leader = new LeaderElector(clients, "keda", "lease", () => {});
  await clients.clock.advance();
  return { ...clients, leader, standby: new LeaderElector(clients, "keda", "lease", () => {}) };
}

test("a standby acquires the Lease only after the leader releases it", async () => {
  const { clock, leader, standby } = await startElectors();
  await clock.advance(20_000);
  expect([leader.isLeader, standby.isLeader]).toEqual([true, false]);
  const releasedAt = clock.now();
  await leader.release();
  await clock.advance(500);
  expect([leader.isLeader, standby.isLeader, standby.releasedAt]).toEqual([false, true, releasedAt]);
});

test("leadership ends 10 s after the last renewal", async () => {
  const { kube, clock, leader } = await startElectors();
  kube.error = new Error("connection refused");
  await clock.advance(9999);
  expect(leader.isLeader).toBe(true);
  await clock.advance(1);
  expect(leader.isLeader).toBe(false);
});

/** The next renewal is stored, but its response is lost. Resolves to the leadership changes that follow. */
async function loseRenewalResponse(holderIdentity?: string) {
  const [kube, clock] = [new FakeKubeClient(), new FakeClock()];
  const changes: boolean[] = [];
  new LeaderElector({ kube, clock }, "keda", "lease", (isLeader) => changes.push(isLeader));
  await clock.advance(1000);
  changes.length = 0;
  spyOn(kube, "replace").mockImplementationOnce(async (path, lease: any) => {
    kube.put(path, { ...lease, spec: { ...lease.spec, ...(holderIdentity && { holderIdentity }) } });
    throw new Error("timed out");
  });
  await clock.advance(5000);
  return changes;
}

test("a renewal that times out and is stored does not end the term", async () => {
  expect(await loseRenewalResponse()).toEqual([]);
});

test("another holder that is found after a failed renewal ends the term before the deadline", async () => {
  expect(await loseRenewalResponse("another")).toEqual([false]);
});
