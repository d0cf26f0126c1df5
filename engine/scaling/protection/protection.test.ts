import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { computeScalingDecision } from "../decide.ts";
import { createInitialState } from "../state.ts";
import { buildTestConfig, rate, START, toPollResults } from "../testing/fixtures.ts";

const NO_TIMERS = { cooldownPeriod: 0, scaleDown: { stabilizationWindowSeconds: 0 } };

/** Plays the controller and the ReplicaSet controller, which removes a busy pod whenever the costs let it. */
class Workload {
  pods;
  state;
  seconds = 0;
  decision: any;
  canMarkPods = true;
  lookupCount = 0;
  readonly config;
  readonly removedWhileBusy = [];
  readonly interruptions = [];
  /** Returns the work in flight, given the consumers that the pods would report. */
  report: any = (consumers) => ({ count: consumers.reduce((sum, { count }) => sum + count, 0), consumers });

  constructor(pods, overrides = {}) {
    this.config = { ...buildTestConfig(NO_TIMERS), ...overrides };
    const defaults = { readinessRank: 3, isMarked: false, isTerminating: false, createdAt: 0, count: 0, progress: 0 };
    this.pods = pods.map((pod, index) => ({
      ...defaults,
      name: `app-${index}`,
      addresses: [`10.0.0.${index}`],
      ...pod,
    }));
    this.state = createInitialState(this.config, pods.length, START);
  }

  get names() {
    return this.pods.map(({ name }) => name);
  }

  #decide(value, lookup?) {
    const now = START + this.seconds * 1000;
    const replicas = this.pods.length;
    const input = {
      pollResults: toPollResults([value], now),
      replicas,
      readyReplicas: replicas,
      protection: { lookup },
    };
    ({ decision: this.decision, state: this.state } = computeScalingDecision(this.config, input, this.state, now));
  }

  #lookUp() {
    this.lookupCount++;
    const consumers = this.pods.map(({ name, addresses, count, progress }) => ({
      id: name,
      address: addresses[0],
      count,
      progress,
    }));
    const { canMarkPods } = this;
    return {
      at: START + this.seconds * 1000,
      pods: structuredClone(this.pods),
      work: [this.report(consumers)],
      canMarkPods,
    };
  }

  run(seconds, value, onSecond = () => {}) {
    for (let remaining = seconds; remaining > 0; remaining--, this.seconds++) {
      onSecond();
      this.#decide(value);
      if (!this.decision.protection) continue;
      this.#decide(value, this.#lookUp());
      const { podsToMark, interruptions } = this.decision.protection;
      this.interruptions.push(...interruptions);
      const order = this.pods.toSorted(
        (a, b) =>
          b.ordinal - a.ordinal ||
          a.readinessRank - b.readinessRank ||
          (a.deletionCost ?? 0) - (b.deletionCost ?? 0) ||
          b.count - a.count,
      );
      const removed = order.slice(0, Math.max(0, this.pods.length - this.decision.desiredReplicas));
      this.removedWhileBusy.push(...removed.filter(({ count }) => count > 0).map(({ name }) => name));
      this.pods = this.pods.filter((pod) => !removed.includes(pod));
      for (const pod of podsToMark ? this.pods : []) {
        const isMarked = podsToMark.includes(pod.name);
        if (isMarked !== pod.isMarked) Object.assign(pod, { isMarked, deletionCost: isMarked ? -1000 : undefined });
      }
    }
    return this;
  }
}

const [IDLE, BUSY] = [{}, { count: 1 }];

describe("a scale-down", () => {
  test("removes only idle pods, and the others as they finish", () => {
    const workload = new Workload([BUSY, IDLE, BUSY, IDLE]).run(5, 0);
    expect(workload.names).toEqual(["app-0", "app-2"]);
    expect(workload.decision.steps.at(-1)).toMatchObject({
      kind: "busy",
      to: 2,
      cause: { type: "pods", busyCount: 2 },
    });
    workload.pods[1].count = 0;
    expect(workload.run(5, 0).names).toEqual(["app-0"]);
    workload.pods[0].count = 0;
    expect([workload.run(1, 0).names, workload.removedWhileBusy]).toEqual([[], []]);
  });

  test("needs no look-up while none is due, and no deletion cost while no pod is busy", () => {
    const workload = new Workload([IDLE, IDLE, IDLE]).run(60, 30);
    expect(workload.lookupCount).toBe(0);
    expect([workload.run(1, 10).pods.length, workload.decision.protection.podsToMark]).toEqual([1, []]);
  });

  test("waits for a StatefulSet's highest ordinal", () => {
    const pods = [IDLE, BUSY, IDLE].map((pod, ordinal) => ({ ...pod, ordinal }));
    expect(new Workload(pods).run(5, 0).names).toEqual(["app-0", "app-1"]);
  });

  test.each([
    ["is unready", [{ ...BUSY, readinessRank: 2 }, IDLE]],
    ["has a lower cost from another writer", [{ ...BUSY, deletionCost: 1 }, { deletionCost: 5 }]],
    ["is alone in its ReplicaSet", [{ ...BUSY, ownerUid: "old" }, { ownerUid: "new" }]],
  ])("is held while the busy pod %s", (_, pods) => {
    expect(new Workload(pods).run(5, 0).pods.length).toBe(2);
  });

  test("is held without the right to patch pods", () => {
    const workload = new Workload([BUSY, IDLE, IDLE]);
    workload.canMarkPods = false;
    expect(workload.run(5, 0).pods.length).toBe(3);
  });

  test("spares a pod until its busy-until time", () => {
    const workload = new Workload([IDLE, { busyUntil: START + 20_000 }, IDLE]);
    workload.report = () => undefined;
    expect([workload.run(20, 0).names, workload.run(1, 0).names]).toEqual([["app-1"], []]);
  });

  test("matches a consumer's name to the longest pod name in it", () => {
    const workload = new Workload([{ name: "web-1" }, { name: "web-10" }]);
    workload.report = () => ({ count: 1, consumers: [{ id: "a", name: "7@web-10-worker", count: 1 }] });
    expect(workload.run(5, 0).names).toEqual(["web-10"]);
  });

  test("ignores another workload's consumers once its own are matched", () => {
    const workload = new Workload([IDLE, IDLE]);
    workload.report = (consumers) => ({
      count: 9,
      consumers: [...consumers, { id: "x", address: "10.9.9.9", count: 9 }],
    });
    expect(workload.run(2, 0).names).toEqual([]);
  });

  test.each([
    [
      "consumers match no pod",
      { count: 30, consumers: ["a", "b"].map((id) => ({ id, address: "10.9.9.9", count: 15 })) },
    ],
    ["only a total is known", { count: 2 }],
  ])("keeps one replica for each busy consumer where %s", (_, work) => {
    const workload = new Workload([IDLE, IDLE, IDLE, IDLE]);
    workload.report = () => work;
    expect(workload.run(5, 0).pods.length).toBe(2);
  });

  test("waits while the consumers' statistics lag the total", () => {
    const workload = new Workload([BUSY, IDLE, IDLE]);
    workload.report = (consumers) => ({ count: 2, consumers });
    expect(workload.run(5, 0).pods.length).toBe(3);
  });

  test("on a rate stays due between syncs while it is held", () => {
    const workload = new Workload([BUSY, IDLE, BUSY], buildTestConfig({ ...NO_TIMERS, triggers: [rate] }));
    expect(workload.run(5, 10).names).toEqual(["app-0", "app-2"]);
    workload.pods[0].count = 0;
    expect(workload.run(3, 10).names).toEqual(["app-2"]);
  });

  test("waits after a delivery that a completion hides in sampled statistics", () => {
    const workload = new Workload([BUSY, IDLE, IDLE]);
    let sample: any;
    workload.report = (consumers) => {
      if (workload.seconds % 6 === 0) sample = consumers;
      const count = consumers.reduce((sum, consumer) => sum + consumer.count, 0);
      return { count, queueCount: count, consumers: sample };
    };
    workload.run(1, 10);
    workload.pods[1].count = 1;
    workload.run(1, 10);
    workload.pods[0].count = 0;
    expect([workload.run(10, 10).names, workload.removedWhileBusy]).toEqual([["app-1"], []]);
  });

  test("waits at most 2 minutes for a pause in deliveries", () => {
    const workload = new Workload([BUSY, IDLE]);
    workload.report = (consumers) => ({ count: 1, queueCount: 1 + (workload.seconds % 2), consumers });
    expect([workload.run(120, 10).pods.length, workload.run(1, 10).names]).toEqual([2, ["app-0"]]);
  });

  test("spares a pod that is about to start consuming, for a minute and only while a trigger is active", () => {
    const createWorkload = () => {
      const workload = new Workload([BUSY, { createdAt: START }]);
      workload.report = (consumers) => ({ count: 1, consumers: consumers.slice(0, 1) });
      return workload;
    };
    const active = createWorkload();
    expect([active.run(60, 10).pods.length, active.run(1, 10).names]).toEqual([2, ["app-0"]]);
    expect(createWorkload().run(6, 0).names).toEqual(["app-0"]);
  });

  test("is only ordered by an advisory source", () => {
    const workload = new Workload([BUSY, IDLE, BUSY]);
    workload.report = (consumers) => ({ count: 2, consumers, isAdvisory: true });
    expect(workload.run(2, 20).names).toEqual(["app-0", "app-2"]);
    expect(workload.run(1, 0).names).toEqual([]);
  });
});

describe("a look-up", () => {
  test("that fails holds the count until the timeout", () => {
    const workload = new Workload([IDLE, IDLE], { busyTimeoutMs: 60_000 });
    workload.report = () => ({ error: "connection refused" });
    expect([workload.run(60, 0).pods.length, workload.run(1, 0).pods.length]).toEqual([2, 0]);
  });

  test("that is unavailable holds the count only if one has succeeded", () => {
    const [fresh, used] = [new Workload([BUSY]), new Workload([BUSY]).run(1, 0)];
    fresh.report = used.report = () => ({ unavailable: "no management API" });
    expect([fresh.run(5, 0).pods.length, used.run(5, 0).pods.length]).toEqual([0, 1]);
  });
});

describe("protection ends", () => {
  test("at the timeout, and records the interruption", () => {
    const workload = new Workload([BUSY], { busyTimeoutMs: 60_000 });
    expect(workload.run(60, 0).pods.length).toBe(1);
    expect(workload.run(1, 0).interruptions).toEqual([{ pod: "app-0", reason: "timeout" }]);
  });

  test("at maxReplicaCount, with idle pods first", () => {
    const workload = new Workload([BUSY, IDLE, BUSY], { maxReplicas: 1 }).run(3, 10);
    expect([workload.pods.length, workload.removedWhileBusy.length]).toEqual([1, 1]);
    expect(workload.interruptions).toMatchObject([{ reason: "maxReplicaCount" }]);
  });

  test("at once with paused-replicas, or a timeout of 0", () => {
    for (const overrides of [{ pause: { all: true, replicas: 0 } }, { busyTimeoutMs: 0 }]) {
      expect(new Workload([BUSY], overrides).run(1, 0).decision).toMatchObject({
        desiredReplicas: 0,
        protection: undefined,
      });
    }
  });

  test("for pods with only short messages, but not with the last replica", () => {
    const workload = new Workload([BUSY, BUSY, BUSY]);
    const finishWork = () => {
      for (const pod of workload.pods) pod.progress += 5;
    };
    expect(workload.run(3, 0, finishWork).pods.length).toBe(1);
  });

  test("later for a pod with short messages where another has a long one", () => {
    const workload = new Workload([BUSY, BUSY]);
    const finishWork = () => workload.pods[1] && workload.pods[1].progress++;
    expect(workload.run(29, 10, finishWork).pods.length).toBe(2);
    expect(workload.run(5, 10, finishWork).names).toEqual(["app-0"]);
  });

  test("only after 30 consecutive short messages where another pod has a long one", () => {
    const workload = new Workload([BUSY, BUSY]);
    const finishWork = () => workload.pods[1] && workload.seconds % 3 === 0 && workload.pods[1].progress++;
    expect([workload.run(90, 10, finishWork).pods.length, workload.run(5, 10, finishWork).pods.length]).toEqual([2, 1]);
  });
});

test("a starting pod is held just after the backlog empties, because the look-up may predate its delivery", () => {
  const workload = new Workload([BUSY, { readinessRank: 1, createdAt: START }]);
  workload.report = (consumers) => ({ count: 1, consumers: consumers.slice(0, 1) });
  expect(workload.run(10, 10).run(3, 0).pods.length).toBe(2);
  expect(workload.run(2, 0).names).toEqual(["app-0"]);
});

test("in HPA mode the idle step waits for every pod, and pods are ordered for the HPA", () => {
  const workload = new Workload([BUSY, IDLE, IDLE], { mode: "hpa" }).run(3, 10);
  expect(workload.pods.map(({ isMarked }) => isMarked)).toEqual([false, true, true]);
  expect(workload.run(3, 0).pods.length).toBe(3);
  workload.pods[0].count = 0;
  expect(workload.run(1, 0).pods.length).toBe(0);
});

test("no pod with a long message is removed before the timeout", () => {
  const pod = fc.record({
    count: fc.integer({ min: 0, max: 1 }),
    readinessRank: fc.constantFrom(3, 3, 3, 2),
    deletionCost: fc.constantFrom(undefined, undefined, undefined, -5, 5),
  });
  const change = fc.record({ index: fc.nat(7), value: fc.constantFrom(0, 10, 30) });
  const property = fc.property(fc.array(pod, { minLength: 1, maxLength: 8 }), fc.array(change), (pods, changes) => {
    const workload = new Workload(pods);
    for (const { index, value } of changes) {
      if (workload.pods[index]) workload.pods[index].count ^= 1;
      workload.run(2, value);
    }
    expect(workload.removedWhileBusy).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
