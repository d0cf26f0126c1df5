import type { InFlightWork } from "../in-flight.ts";

const MAX_AGE_MS = 2000;

/** The latest total in flight, so that a look-up can reuse a read of a source whose requests are expensive. */
export class RecentWork {
  #latest: { work: InFlightWork; at: number } | undefined;

  record(work: InFlightWork, now: number = performance.now()): InFlightWork {
    this.#latest = { work, at: now };
    return work;
  }

  /** Never returns a count of 0, since work may have been received after it was recorded. */
  getIfBusy(now: number = performance.now()): InFlightWork | undefined {
    const latest = this.#latest;
    return latest && latest.work.count > 0 && now - latest.at < MAX_AGE_MS ? latest.work : undefined;
  }
}
