import { describe, expect, test } from "bun:test";
import { cpu, cron, queue, rate, START, slowQueue } from "./testing/fixtures.ts";
import { Simulation } from "./testing/simulation.ts";

const noWindow = { stabilizationWindowSeconds: 0 };
const buildPodsPolicy = (value, periodSeconds) => ({ type: "Pods", value, periodSeconds });
const buildPercentPolicy = (value, periodSeconds) => ({ type: "Percent", value, periodSeconds });

describe("scale-up", () => {
  test("a latency keeps the HPA's default ramp and cadence", () => {
    const run = new Simulation({ triggers: [{ isLatency: true }], maxReplicaCount: 22 }, 1).runFor(70, 1000);
    expect(run.writes).toEqual([
      [0, 4],
      [15, 8],
      [30, 16],
      [45, 22],
    ]);
  });

  test("any written behavior gives a latency the HPA's other ramp", () => {
    const run = new Simulation({ triggers: [{ isLatency: true }], maxReplicaCount: 22, scaleDown: noWindow }).runFor(
      70,
      1000,
    );
    expect(run.replicaHistory).toEqual([1, 5, 10, 20, 22]);
  });

  test("a written scaleDown does not slow a backlog's rise", () => {
    expect(new Simulation({ scaleDown: noWindow }, 1).read(1000).replicas).toBe(100);
  });

  test("a backlog beside cpu waits for no pass", () => {
    expect(new Simulation({ triggers: [slowQueue, cpu] }, 2).runFor(3, 20, 50).read(300, 50).replicas).toBe(30);
  });

  test("a rise that lasts is confirmed, and a one-second spike is not", () => {
    const spike = new Simulation({ triggers: [queue] }, 2).runFor(5, 20).runFor(1, 900);
    expect(spike.steps).toEqual(["confirm"]);
    expect(spike.runFor(30, 20).writes).toEqual([]);
    expect(new Simulation({ triggers: [queue] }, 2).runFor(3, 900).writes).toEqual([[2, 90]]);
  });

  test("a rise is not held for a second read that is far off", () => {
    expect(new Simulation({ triggers: [queue], pollingInterval: 30 }, 2).read(900).replicas).toBe(90);
    expect(new Simulation({ triggers: [{ ...queue, cached: true }] }, 2).read(900).replicas).toBe(90);
  });

  test("a backlog that the running replicas are clearing buys nothing", () => {
    const run = new Simulation({ triggers: [queue] }, 2);
    for (let items = 200; items > 0; items -= 20) run.runFor(1, items);
    expect(run.writes).toEqual([]);
  });

  test("a backlog that drains too slowly gets its replicas", () => {
    const run = new Simulation({ triggers: [queue] }, 2).runFor(1, 200).runFor(1, 199).runFor(1, 198);
    expect(run.replicas).toBe(20);
  });

  test("written policies bind a backlog, from the floor on", () => {
    const run = new Simulation({ scaleUp: { policies: [buildPodsPolicy(2, 60)] } }).runFor(130, 1000);
    expect(run.writes).toEqual([
      [0, 1],
      [1, 3],
      [61, 5],
      [121, 7],
    ]);
  });

  test.each([
    ["Max", [20]],
    ["Min", [13]],
    ["Disabled", []],
  ])("selectPolicy %s", (selectPolicy, counts) => {
    const scaleUp = { selectPolicy, policies: [buildPodsPolicy(3, 60), buildPercentPolicy(100, 60)] };
    expect(new Simulation({ scaleUp }, 10).runFor(59, 1000).replicaHistory).toEqual(counts);
  });

  test("the next look is when any policy allows more", () => {
    const run = new Simulation({ scaleUp: { policies: [buildPodsPolicy(1, 10), buildPodsPolicy(5, 600)] } }, 1).runFor(
      2,
      1000,
    );
    expect(run.decision.nextAt).toBe(START + 10_000);
  });

  describe("a scale-up window", () => {
    const spec = { scaleUp: { stabilizationWindowSeconds: 60 } };

    test("rises to the least that was asked within it", () => {
      const run = new Simulation(spec, 2).runFor(100, 20).runFor(30, 50).runFor(70, 90);
      expect(run.writes).toEqual([
        [160, 5],
        [190, 9],
      ]);
    });

    test("is not kept shut by a source that fails now and then", () => {
      const run = new Simulation(spec, 2);
      for (let round = 0; round < 4; round++) run.runFor(19, 90).runFor(1, "fails");
      expect(run.writes).toEqual([[60, 9]]);
    });

    test("holds a woken workload for one pass, as the HPA has no samples from zero", () => {
      expect(new Simulation(spec).runFor(100, 0).runFor(30, 90).writes).toEqual([
        [100, 1],
        [115, 9],
      ]);
    });
  });
});

describe("scale-down", () => {
  test("the default window holds the peak for 300 s, and says until when", () => {
    const run = new Simulation({ minReplicaCount: 2, cooldownPeriod: 20 }).runFor(100, 80).runFor(100, 0);
    expect(run.decision.steps.at(-1)).toMatchObject({ kind: "window", until: START + 400_000 });
    expect(run.runFor(300, 0).writes).toEqual([
      [0, 8],
      [400, 2],
    ]);
  });

  test("an old peak never raises the count", () => {
    expect(new Simulation({ triggers: [rate] }, 1).runFor(1, 1000).runFor(100, 10).replicaHistory).toEqual([4]);
  });

  test("the window holds after hours with no decision", () => {
    const run = new Simulation({ triggers: [cron], minReplicaCount: 1 }).read(10).wait(3600);
    run.read(3).wait(5).read(10).wait(7200);
    expect(run.read(3).replicas).toBe(10);
    expect(run.wait(300).read(3).replicas).toBe(3);
  });

  test("the window holds between the reads of a cached rate", () => {
    const run = new Simulation({ triggers: [{ ...rate, cached: true }], pollingInterval: 600 }, 8);
    expect(run.read(80).wait(600).read(10).replicas).toBe(8);
    expect(run.wait(300).read(10).replicas).toBe(1);
  });

  test("a policy paces the way down, and the cooldown overrides it", () => {
    const run = new Simulation(
      { cooldownPeriod: 150, scaleDown: { ...noWindow, policies: [buildPodsPolicy(1, 60)] } },
      8,
    );
    expect(run.runFor(200, 0).writes).toEqual([
      [0, 7],
      [60, 6],
      [120, 5],
      [150, 0],
    ]);
  });

  test("a Percent policy rounds down", () => {
    const run = new Simulation({ scaleDown: { ...noWindow, policies: [buildPercentPolicy(50, 10)] } }, 15);
    expect(run.runFor(40, 1).replicaHistory).toEqual([7, 3, 1]);
  });

  test("a lowered maximum applies at once", () => {
    expect(new Simulation({}).runFor(5, 200).edit({ maxReplicaCount: 4 }).read("fails").replicas).toBe(4);
  });
});
