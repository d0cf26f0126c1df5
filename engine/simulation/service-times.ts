// How long each message takes, with the scenario's slowdown and throughput cap. Times are in seconds.
import { generateServiceTimes } from "./loads.ts";
import type { Scenario } from "./scenario.ts";

export class ServiceTimes {
  /** The service time of the messages that were started after the warm-up and before the end of the load. */
  workSeconds = 0;
  readonly #samples: Float64Array;
  #startedCount = 0;
  #bottleneckFreeAt = 0;

  constructor(private readonly scenario: Scenario) {
    this.#samples = generateServiceTimes(scenario.serviceTimeMs, scenario.serviceTimeVariation, scenario.seed);
  }

  /** Returns when the next message, started at `startedAt`, is completed. */
  startMessage(startedAt: number): number {
    const { slowdown, throughputCap, arrivals, warmUpSeconds = 0 } = this.scenario;
    let seconds = this.#samples[this.#startedCount++ % this.#samples.length] as number;
    if (slowdown && startedAt >= slowdown.atSecond) seconds *= slowdown.factor;
    if (startedAt >= warmUpSeconds && startedAt < arrivals.length) this.workSeconds += seconds;
    if (!throughputCap || startedAt < throughputCap.atSecond) return startedAt + seconds;
    this.#bottleneckFreeAt = Math.max(this.#bottleneckFreeAt, startedAt) + 1 / throughputCap.perSecond;
    return Math.max(this.#bottleneckFreeAt, startedAt + seconds);
  }
}
