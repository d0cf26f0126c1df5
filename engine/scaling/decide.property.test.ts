import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { computeScalingDecision, computeSteadyState } from "./decide.ts";
import { cpu, cron, latency, queue, rate, slowQueue, toPollResults } from "./testing/fixtures.ts";
import { Simulation } from "./testing/simulation.ts";

const options = { seed: 20270104, numRuns: 300 };
const createIntArbitrary = (min, max) => fc.integer({ min, max });
const createOptionalArbitrary = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });

const policy = fc.record({
  type: fc.constantFrom("Pods", "Percent"),
  value: createIntArbitrary(1, 60),
  periodSeconds: createIntArbitrary(1, 90),
});
const rules = fc.record({
  stabilizationWindowSeconds: createOptionalArbitrary(createIntArbitrary(0, 60)),
  selectPolicy: createOptionalArbitrary(fc.constantFrom("Max", "Max", "Min", "Disabled")),
  policies: createOptionalArbitrary(fc.array(policy, { minLength: 1, maxLength: 2 })),
  tolerance: createOptionalArbitrary(fc.constantFrom(0, 0.05, 0.3)),
});
const fallback = fc.record({
  failureThreshold: createIntArbitrary(0, 3),
  replicas: createIntArbitrary(0, 50),
  behavior: fc.constantFrom("static", "currentReplicas", "currentReplicasIfHigher", "currentReplicasIfLower"),
});

function createSpecArbitrary(kinds, overrides = {}) {
  const trigger = fc.tuple(fc.constantFrom(...kinds), fc.constantFrom(0, 0, 25));
  return fc
    .record({
      triggers: fc.array(
        trigger.map(([kind, activation]) => ({ ...kind, activation })),
        { minLength: 1, maxLength: 3 },
      ),
      minReplicaCount: createIntArbitrary(0, 4),
      maxReplicaCount: createIntArbitrary(4, 60),
      idleReplicaCount: createOptionalArbitrary(createIntArbitrary(0, 3)),
      pollingInterval: createOptionalArbitrary(createIntArbitrary(1, 30)),
      cooldownPeriod: createIntArbitrary(0, 90),
      initialCooldownPeriod: createOptionalArbitrary(createIntArbitrary(0, 60)),
      scaleUp: createOptionalArbitrary(rules),
      scaleDown: createOptionalArbitrary(rules),
      fallback: createOptionalArbitrary(fallback),
      modifiers: fc.constantFrom(
        undefined,
        undefined,
        undefined,
        { formula: "a * 2", target: "10" },
        { formula: "500 / a", target: "3" },
      ),
      ...overrides,
    })
    .map((spec) => (spec.idleReplicaCount < spec.minReplicaCount ? spec : { ...spec, idleReplicaCount: undefined }));
}

const allKinds = [queue, slowQueue, cron, rate, latency, cpu];
const value = fc.oneof(fc.constant(0), createIntArbitrary(0, 60), createIntArbitrary(0, 2000));
const inputs = fc.array(fc.oneof({ arbitrary: value, weight: 5 }, fc.constant("fails")), {
  minLength: 3,
  maxLength: 3,
});
const phase = fc.record({
  inputs,
  reads: createIntArbitrary(1, 12),
  gap: fc.constantFrom(0.25, 1, 1, 5, 15, 40),
  restart: createIntArbitrary(0, 7).map((n) => n === 0),
});
const trace = fc.array(phase, { minLength: 1, maxLength: 12, size: "max" });

/** Calls `check` after each decision of a random run. */
function forEachDecision(spec, check, { restarts = true } = {}) {
  const property = fc.property(spec, createIntArbitrary(0, 70), trace, (configured, replicas, phases) => {
    const run = new Simulation(configured, replicas);
    const past = [];
    for (const { inputs, reads, gap, restart } of phases) {
      if (restart && restarts) run.restart();
      for (let read = 0; read < reads; read++) {
        const { decision } = run.wait(gap).read(...inputs);
        check({
          ...decision,
          decision,
          run,
          config: run.config,
          inputs: inputs.slice(0, run.config.triggers.length),
          past,
        });
        past.push(decision);
      }
    }
  });
  fc.assert(property, options);
}

test("the count is a whole number within its bounds", () => {
  forEachDecision(createSpecArbitrary(allKinds), ({ config, desiredReplicas, isActive }) => {
    expect(desiredReplicas).toBeInteger();
    expect(desiredReplicas).toBeWithin(
      isActive ? config.minActiveReplicas : (config.idleReplicas ?? config.minActiveReplicas),
      config.maxReplicas + 1,
    );
  });
});

test("the steps lead from what was asked to what was decided, and every timer lies ahead", () => {
  forEachDecision(createSpecArbitrary(allKinds), ({ recommendedReplicas, steps, desiredReplicas, nextAt, at }) => {
    expect([...steps.map(({ from }) => from), desiredReplicas]).toEqual([
      recommendedReplicas,
      ...steps.map(({ to }) => to),
    ]);
    expect(nextAt ?? Number.POSITIVE_INFINITY).toBeGreaterThan(at);
  });
});

test("unknown never lowers the count", () => {
  const withoutFallback = createSpecArbitrary([queue, slowQueue, cron, rate, latency], {
    fallback: fc.constant(undefined),
  });
  forEachDecision(withoutFallback, ({ config, inputs, formula, currentReplicas, desiredReplicas, isActive }) => {
    const isUnknown = formula ? formula.value === undefined : inputs.includes("fails");
    if (!isUnknown) return;
    expect(isActive).not.toBe(false);
    expect(desiredReplicas).toBeGreaterThanOrEqual(Math.min(currentReplicas, config.maxReplicas));
  });
});

test("it never rises above what is asked, nor falls below it while active", () => {
  forEachDecision(
    createSpecArbitrary(allKinds),
    ({ config, recommendedReplicas, currentReplicas, desiredReplicas, isActive }) => {
      expect(desiredReplicas).toBeLessThanOrEqual(
        Math.max(currentReplicas, recommendedReplicas, config.minActiveReplicas),
      );
      if (isActive)
        expect(desiredReplicas).toBeGreaterThanOrEqual(
          Math.min(currentReplicas, recommendedReplicas, config.maxReplicas),
        );
    },
  );
});

test("it never goes idle within a cooldown of being active, across restarts", () => {
  forEachDecision(createSpecArbitrary(allKinds), ({ config, at, currentReplicas, desiredReplicas, past }) => {
    if (desiredReplicas >= config.minActiveReplicas || desiredReplicas >= currentReplicas) return;
    expect(at - (past.findLast(({ isActive }) => isActive)?.at ?? 0)).toBeGreaterThanOrEqual(config.cooldownMs);
    expect(at).toBeGreaterThanOrEqual(config.initialCooldownUntil ?? 0);
  });
});

test("a count that it rose to is kept for the scale-down window, across restarts", () => {
  const neverIdle = createSpecArbitrary(allKinds, {
    minReplicaCount: createIntArbitrary(1, 4),
    idleReplicaCount: fc.constant(undefined),
  });
  forEachDecision(neverIdle, ({ config, at, desiredReplicas, past }) => {
    const scaleUps = past.filter(
      (item) => item.desiredReplicas > item.currentReplicas && at - item.at < config.down.windowMs,
    );
    expect(desiredReplicas).toBeGreaterThanOrEqual(Math.max(0, ...scaleUps.map((item) => item.desiredReplicas)));
  });
});

// A restart forgets past steps, as the HPA's does.
test("written policies are never exceeded", () => {
  const checkInvariants = ({ config, at, currentReplicas: from, desiredReplicas: to, past }) => {
    const isRunning = (item) => Math.min(item.currentReplicas, item.desiredReplicas) >= config.minActiveReplicas;
    if (from === to || Math.min(from, to) < config.minActiveReplicas || from > config.maxReplicas) return;
    const { select, policies } = to > from ? config.up : config.down;
    expect(select).not.toBe("Disabled");
    const allows = policies?.map(({ type, value, periodSeconds }) => {
      const recent = past.filter((item) => at - item.at < periodSeconds * 1000 && isRunning(item));
      const start = recent.reduce((count, item) => count - item.desiredReplicas + item.currentReplicas, from);
      return (to > from ? to - start : start - to) <= (type === "Pods" ? value : Math.ceil((start * value) / 100));
    });
    if (allows) expect(select === "Min" ? allows.every(Boolean) : allows.some(Boolean)).toBe(true);
  };
  forEachDecision(createSpecArbitrary(allKinds, { scaleUp: rules, scaleDown: rules }), checkInvariants, {
    restarts: false,
  });
});

test("steady input never oscillates", () => {
  const property = fc.property(
    createSpecArbitrary(allKinds),
    createIntArbitrary(0, 70),
    inputs,
    createIntArbitrary(0, 150),
    (spec, replicas, stable, restartAt) => {
      const run = new Simulation(spec, replicas);
      for (let read = 0; read < 150; read++) (read === restartAt ? run.restart() : run).read(...stable).wait(5);
      const counts = [replicas, ...run.replicaHistory];
      const moves = run.replicaHistory.map((count, index) => (count > counts[index] ? "+" : "-")).join("");
      // It may be cut to the maximum, and may rise on a metric below its activation before it goes idle.
      expect(moves).toMatch(/^-?\+*-*$/);
      if (/\+-/.test(moves)) expect(run.replicas).toBe(run.config.idleReplicas);
    },
  );
  fc.assert(property, options);
});

test("a what-if gives the count that a run comes to", () => {
  const fastReader = {
    scaleUp: fc.constant({ tolerance: 0 }),
    scaleDown: fc.constant({ tolerance: 0 }),
    fallback: fc.constant(undefined),
  };
  const property = fc.property(
    createSpecArbitrary([queue, slowQueue, cron, rate], fastReader),
    createIntArbitrary(0, 70),
    inputs,
    (spec, replicas, stable) => {
      const run = new Simulation(spec, replicas);
      const scalingInput = { pollResults: toPollResults(stable, run.now), replicas, readyReplicas: replicas };
      const { desiredReplicas } = computeSteadyState(run.config, scalingInput, run.now);
      for (let read = 0; read < 40; read++) run.read(...stable).wait(15);
      expect(run.replicas).toBe(desiredReplicas);
    },
  );
  fc.assert(property, options);
});

test("deciding changes none of its arguments, and survives JSON", () => {
  const property = fc.property(
    createSpecArbitrary(allKinds),
    createIntArbitrary(0, 70),
    inputs,
    inputs,
    (spec, count, before, after) => {
      const { config, state, now, replicas } = new Simulation(spec, count).runFor(3, ...before);
      const args = [config, { pollResults: toPollResults(after, now), replicas, readyReplicas: replicas }, state, now];
      const text = JSON.stringify(args);
      expect(computeScalingDecision(...args).decision).toEqual(computeScalingDecision(...JSON.parse(text)).decision);
      expect(JSON.stringify(args)).toBe(text);
    },
  );
  fc.assert(property, options);
});
