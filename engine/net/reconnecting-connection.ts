import { TriggerError } from "../util/errors.ts";

export interface ClosableConnection {
  /** False once it has failed or either end has closed it. */
  isOpen(): boolean;
  /** Fails all pending requests. */
  close(): void;
  /** From `performance.now()`. Set by a multiplexed connection, so that one slow request does not close it. */
  lastResponseAt?: number;
}

/** Runs `work`, and calls `onAbort` if `signal` aborts before it settles. */
export async function withAbortHandler<T>(
  signal: AbortSignal,
  onAbort: () => void,
  work: () => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  signal.addEventListener("abort", onAbort, { once: true });
  return Promise.try(work).finally(() => signal.removeEventListener("abort", onAbort));
}

type ConnectionAttempt<T> = { ready: Promise<T>; lifetime: AbortController; connection?: T };

/** One connection, opened on first use and on the first use after it is lost. Nothing retries in the background. */
export class ReconnectingConnection<T extends ClosableConnection> {
  #attempt: ConnectionAttempt<T> | undefined;
  #isClosed = false;

  /** `connect` must release its socket when its signal aborts. */
  constructor(private readonly connect: (signal: AbortSignal) => Promise<T>) {}

  /** For a caller that detects a half-open connection itself. */
  async acquire(): Promise<T> {
    return this.#getAttempt().ready;
  }

  /** Closes the connection if `signal` aborts with no response since the call began, because it may be half-open. */
  async use<R>(signal: AbortSignal, work: (connection: T) => Promise<R>): Promise<R> {
    signal.throwIfAborted();
    const attempt = this.#getAttempt();
    const startedAt = performance.now();
    const closeIfUnresponsive = (): void => {
      if ((attempt.connection?.lastResponseAt ?? 0) <= startedAt) attempt.lifetime.abort();
    };
    return withAbortHandler(signal, closeIfUnresponsive, async () => work(await attempt.ready));
  }

  /** Permanent: later calls reject. */
  close(): void {
    this.#isClosed = true;
    this.#attempt?.lifetime.abort();
  }

  #getAttempt(): ConnectionAttempt<T> {
    if (this.#isClosed) throw new TriggerError("unavailable", "the trigger was closed");
    if (this.#attempt?.connection?.isOpen() === false) this.#attempt.lifetime.abort();
    if (this.#attempt && !this.#attempt.lifetime.signal.aborted) return this.#attempt;
    const lifetime = new AbortController();
    const attempt: ConnectionAttempt<T> = { ready: this.connect(lifetime.signal), lifetime };
    lifetime.signal.addEventListener("abort", () => attempt.connection?.close());
    const onConnect = (connection: T): void => {
      attempt.connection = connection;
      if (lifetime.signal.aborted) connection.close();
    };
    attempt.ready.then(onConnect, () => lifetime.abort());
    this.#attempt = attempt;
    return attempt;
  }
}
