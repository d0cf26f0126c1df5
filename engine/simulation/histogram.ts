// The distribution of waits, in buckets that widen with the square root: 0.06 s at 10 s, and 1.2 s at an hour.

const BUCKETS_PER_ROOT_SECOND = 100;

export class WaitHistogram {
  readonly #counts: Float64Array;
  #total = 0;

  constructor(maxSeconds: number) {
    this.#counts = new Float64Array(Math.ceil(Math.sqrt(maxSeconds) * BUCKETS_PER_ROOT_SECOND) + 2);
  }

  add(seconds: number): void {
    (this.#counts[Math.round(Math.sqrt(seconds) * BUCKETS_PER_ROOT_SECOND)] as number)++;
    this.#total++;
  }

  /** In seconds; 0 if nothing was added. */
  getPercentile(percent: number): number {
    let remaining = Math.ceil((this.#total * percent) / 100);
    const index = this.#counts.findIndex((count) => {
      remaining -= count;
      return remaining <= 0;
    });
    return (index / BUCKETS_PER_ROOT_SECOND) ** 2;
  }
}
