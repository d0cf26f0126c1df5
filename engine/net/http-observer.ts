import { AsyncLocalStorage } from "node:async_hooks";

/** `status` is undefined if the request got no complete response. */
export type HttpObserver = (status: number | undefined, durationMs: number) => void;

/** Attributes the requests of a shared client to the read that causes them. */
export const httpObserver = new AsyncLocalStorage<HttpObserver>();

export function observeRequest<T extends { status: number }>(request: Promise<T>): Promise<T> {
  const [observer, startedAt] = [httpObserver.getStore(), performance.now()];
  if (!observer) return request;
  const reportStatus = (status?: number): void => observer(status, performance.now() - startedAt);
  request.then(
    ({ status }) => reportStatus(status),
    () => reportStatus(),
  );
  return request;
}
