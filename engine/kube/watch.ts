import { createInterface } from "node:readline";
import type { KubeObject } from "../api/common.ts";
import { ApiError, type KubeClient, type RequestOptions } from "./client.ts";

export interface WatchEvent<T> {
  type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  object: T;
}

export interface ObjectList<T> {
  metadata: { resourceVersion: string; continue?: string };
  items: T[];
}

const PAGE_SIZE = 250;
/** A continue token has its own version, and the server rejects a request with both. */
const WITHOUT_VERSION = { resourceVersion: undefined, resourceVersionMatch: undefined };

/** Lists in pages. At resourceVersion 0 the server may return the whole collection as one page. */
export async function* listPages<T>(
  kube: KubeClient,
  path: string,
  options: RequestOptions = {},
): AsyncGenerator<ObjectList<T>> {
  let next: string | undefined;
  do {
    const query = { limit: PAGE_SIZE, ...options.query, ...(next && { ...WITHOUT_VERSION, continue: next }) };
    const page: ObjectList<T> = await kube.get(path, { ...options, query });
    yield page;
    next = page.metadata.continue || undefined;
  } while (next);
}

export async function listAll<T>(kube: KubeClient, path: string, options?: RequestOptions): Promise<T[]> {
  const items: T[] = [];
  for await (const page of listPages<T>(kube, path, options)) items.push(...page.items);
  return items;
}

/** Yields changes until the server ends the watch. An expired resourceVersion throws an ApiError with status 410. */
export async function* watchEvents<T extends KubeObject>(
  kube: KubeClient,
  path: string,
  options: RequestOptions,
  onOpen?: () => void,
): AsyncGenerator<WatchEvent<T>> {
  const response = await kube.open("GET", path, { ...options, query: { ...options.query, watch: "true" } });
  onOpen?.();
  const lines = createInterface({ input: response });
  response.on("close", () => lines.close());
  try {
    for await (const line of lines) {
      const event = JSON.parse(line);
      if (event.type === "ERROR") {
        const { code, message, details } = event.object;
        throw new ApiError(code, message, details?.retryAfterSeconds * 1000 || undefined);
      }
      yield event;
    }
    options.signal?.throwIfAborted();
  } finally {
    response.destroy();
  }
}
