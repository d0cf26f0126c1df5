// Every write to the API server queues here, and goes out only while we hold the Lease.
import pLimit, { type LimitFunction } from "p-limit";
import type { RequestOptions } from "../kube/client.ts";
import { NamespaceLimiter } from "../util/namespace-limiter.ts";

/** The write was dropped before it was sent, because its precondition no longer holds. */
export class WriteCancelledError extends Error {}

type SendRequest<T> = (options: RequestOptions) => Promise<T>;

interface WriteLimiters {
  scale: NamespaceLimiter;
  job: NamespaceLimiter;
  status: NamespaceLimiter;
  lowPriority: LimitFunction;
}

function createLimiters(): WriteLimiters {
  return {
    scale: new NamespaceLimiter({ perNamespace: 16, total: 48 }),
    job: new NamespaceLimiter({ perNamespace: 16, total: 48 }),
    status: new NamespaceLimiter({ perNamespace: 8, total: 24 }),
    lowPriority: pLimit(1),
  };
}

export class WriteQueue {
  constructor(
    private readonly mayWrite: () => boolean,
    private readonly namespace = "",
    private readonly limiters = createLimiters(),
  ) {}

  /** The share of `namespace` in the same queues, whose writes also require `mayWrite`. */
  restrict(namespace: string | undefined, mayWrite: () => boolean): WriteQueue {
    return new WriteQueue(() => this.mayWrite() && mayWrite(), namespace, this.limiters);
  }

  /** Replica counts and HPAs, which never wait behind Jobs or status. */
  enqueueScale<T>(send: SendRequest<T>, isStillNeeded?: () => boolean): Promise<T> {
    return this.#enqueue(this.limiters.scale, send, isStillNeeded);
  }

  enqueueJob<T>(send: SendRequest<T>, isStillNeeded?: () => boolean): Promise<T> {
    return this.#enqueue(this.limiters.job, send, isStillNeeded);
  }

  enqueueStatus<T>(send: SendRequest<T>, isStillNeeded?: () => boolean): Promise<T> {
    return this.#enqueue(this.limiters.status, send, isStillNeeded);
  }

  /** One at a time, so that a burst of events takes little from the other queues. */
  enqueueLowPriority<T>(send: SendRequest<T>): Promise<T> {
    return this.limiters.lowPriority(() => this.enqueueStatus(send));
  }

  get lowPriorityBacklog(): number {
    return this.limiters.lowPriority.pendingCount;
  }

  #enqueue<T>(limiter: NamespaceLimiter, send: SendRequest<T>, isStillNeeded?: () => boolean): Promise<T> {
    return limiter.run(this.namespace, () => send(this.#buildGuardOptions(isStillNeeded)));
  }

  #buildGuardOptions(isStillNeeded: () => boolean = () => true): RequestOptions {
    return {
      guard: () => {
        if (!this.mayWrite() || !isStillNeeded()) throw new WriteCancelledError();
      },
    };
  }
}
