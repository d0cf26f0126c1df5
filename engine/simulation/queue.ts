// A FIFO queue and its consumers, simulated message by message. Times are in seconds from the start of the load.
import FlatQueue from "flatqueue";
import { WaitHistogram } from "./histogram.ts";
import type { Scenario } from "./scenario.ts";
import { ServiceTimes } from "./service-times.ts";

function removeUntil(times: FlatQueue<number>, time: number): void {
  while (times.length > 0 && (times.peekValue() as number) <= time) times.pop();
}

export class SimulatedQueue {
  arrivedCount = 0;
  startedCount = 0;
  /** The longest wait since the caller last reset it. */
  maxWaitSeconds = 0;
  readonly waits: WaitHistogram;
  readonly serviceTimes: ServiceTimes;
  /** The completion times of the messages in flight. */
  readonly #completions = new FlatQueue<number>();
  /** Those of removed replicas, each of which finishes its message. */
  readonly #removedCompletions = new FlatQueue<number>();
  #consumerCount = 0;
  #time = 0;
  #arrivedBeforeSecond = 0;
  /** The oldest waiting message is number `#headOffset` of second `#headSecond`. */
  #headSecond = 0;
  #headOffset = 0;

  constructor(
    private readonly scenario: Scenario,
    maxSeconds: number,
  ) {
    this.waits = new WaitHistogram(maxSeconds);
    this.serviceTimes = new ServiceTimes(scenario);
  }

  get waitingCount(): number {
    return this.arrivedCount - this.startedCount;
  }

  get inFlightCount(): number {
    return this.#completions.length + this.#removedCompletions.length;
  }

  get completedCount(): number {
    return this.startedCount - this.inFlightCount;
  }

  /** Sets the number of replicas that take messages. Idle ones are removed first. */
  setConsumerCount(count: number): void {
    this.#consumerCount = count;
    const completions = this.#completions;
    const busyCount = completions.length;
    if (busyCount <= count) return;
    const times = Array.from({ length: busyCount }, () => {
      const time = completions.peekValue() as number;
      completions.pop();
      return time;
    });
    // The removed replicas are spread evenly over the completion times.
    for (const [index, time] of times.entries()) {
      const isKept = Math.round(((index + 1) * count) / busyCount) > Math.round((index * count) / busyCount);
      (isKept ? completions : this.#removedCompletions).push(0, time);
    }
  }

  advanceTo(time: number): void {
    const { arrivals } = this.scenario;
    const completions = this.#completions;
    const second = Math.floor(time);
    for (let past = Math.floor(this.#time); past < second; past++) this.#arrivedBeforeSecond += arrivals[past] ?? 0;
    this.arrivedCount = this.#arrivedBeforeSecond + Math.round((arrivals[second] ?? 0) * (time - second));

    let clock = this.#time;
    while (this.startedCount < this.arrivedCount && this.#consumerCount > 0) {
      if (completions.length >= this.#consumerCount) {
        const freeAt = completions.peekValue() as number;
        if (freeAt > time) break;
        completions.pop();
        clock = Math.max(clock, freeAt);
        continue;
      }
      const arrivedAt = this.#takeHead();
      clock = Math.max(clock, arrivedAt);
      this.#recordWait(arrivedAt, clock);
      completions.push(0, this.serviceTimes.startMessage(clock));
    }
    removeUntil(completions, time);
    removeUntil(this.#removedCompletions, time);
    this.#time = time;
  }

  /** Records the wait so far of each message that was never started. */
  recordUnstarted(): void {
    while (this.startedCount < this.arrivedCount) this.#recordWait(this.#takeHead(), this.#time);
  }

  /** Returns the message's arrival time. */
  #takeHead(): number {
    const { arrivals } = this.scenario;
    while (this.#headOffset >= (arrivals[this.#headSecond] as number)) {
      this.#headSecond++;
      this.#headOffset = 0;
    }
    this.startedCount++;
    return this.#headSecond + (this.#headOffset++ + 0.5) / (arrivals[this.#headSecond] as number);
  }

  #recordWait(arrivedAt: number, startedAt: number): void {
    if (arrivedAt >= (this.scenario.warmUpSeconds ?? 0)) this.waits.add(startedAt - arrivedAt);
    this.maxWaitSeconds = Math.max(this.maxWaitSeconds, startedAt - arrivedAt);
  }
}
