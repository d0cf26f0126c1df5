// A fake controller on a simulated clock: it reads samples, computes the decision and applies it.

import type { ScalingConfig } from "../config.ts";
import { computeScalingDecision } from "../decide.ts";
import type { ScalingDecision, ScalingStep } from "../decision.ts";
import { getStallReason } from "../decision.ts";
import { createInitialState, recordWrite, type ScalerState } from "../state.ts";
import { getLearnedRates } from "../wait-target/estimates.ts";
import { buildTestConfig, START, type TestSample, type TestSpec, toPollResults } from "./fixtures.ts";

export class Simulation {
  config: ScalingConfig;
  state: ScalerState;
  /** Every replica is ready unless this is set. */
  ready?: number;
  seconds = 0;
  /** Each write, as the second and the count. */
  readonly writes: [number, number][] = [];
  #decision?: ScalingDecision;

  constructor(
    private spec: TestSpec,
    public replicas = 0,
  ) {
    this.config = buildTestConfig(spec);
    this.state = createInitialState(this.config, replicas, START);
  }

  get now(): number {
    return START + this.seconds * 1000;
  }

  get decision(): ScalingDecision {
    if (!this.#decision) throw new Error("nothing has been read yet");
    return this.#decision;
  }

  get steps(): ScalingStep["kind"][] {
    return this.decision.steps.map(({ kind }) => kind);
  }

  get replicaHistory(): number[] {
    return this.writes.map(([, count]) => count);
  }

  /** One decision on fresh readings, with no time passing. */
  read(...inputs: TestSample[]): this {
    const { config, replicas, now } = this;
    const scalingInput = { pollResults: toPollResults(inputs, now), replicas, readyReplicas: this.ready ?? replicas };
    const { decision, state } = computeScalingDecision(config, scalingInput, this.state, now);
    this.#decision = decision;
    this.state = state;
    if (decision.desiredReplicas !== replicas) {
      this.replicas = decision.desiredReplicas;
      this.state = recordWrite(config, state, replicas, this.replicas, now);
      this.writes.push([this.seconds, this.replicas]);
    }
    return this;
  }

  /** Time passes with no decision. */
  wait(seconds: number): this {
    this.seconds += seconds;
    return this;
  }

  /** Reads the same inputs now and at each second, for this long. */
  runFor(seconds: number, ...inputs: TestSample[]): this {
    for (let left = seconds; left > 0; left--) this.read(...inputs).wait(1);
    return this;
  }

  edit(changes: TestSpec): this {
    this.spec = { ...this.spec, ...changes };
    this.config = buildTestConfig(this.spec);
    return this;
  }

  /** A new leader, which knows only what the status holds. */
  restart(): this {
    const { isActive, cooldown, health } = this.state;
    const failures = health.map((item) => item?.failures);
    const isStalled = this.#decision && getStallReason(this.#decision) !== undefined;
    const learned = getLearnedRates(this.state.estimates);
    const stored = {
      wasActive: isActive !== false,
      lastActiveAt: cooldown.inactiveSince,
      failures,
      isStalled,
      learned,
    };
    this.state = createInitialState(this.config, this.replicas, this.now, stored);
    return this;
  }
}
