// Reads a paged listing. Cheap to import.
import type { ScalerContext } from "../definition.ts";
import type { HttpConnection } from "./http-session.ts";

export interface Page<Item, Token> {
  items: Item[];
  /** Unset or empty on the last page. */
  nextToken?: Token;
}

const READ_TIMEOUT_FACTOR = 10;

/** KEDA's timeout applies to each request, so a read of many pages may take longer. */
export function getPagingTimeouts({
  timeoutMs,
}: ScalerContext): Pick<HttpConnection, "timeoutMs" | "requestTimeoutMs"> {
  return { requestTimeoutMs: timeoutMs, timeoutMs: READ_TIMEOUT_FACTOR * timeoutMs };
}

/** `incomplete` is set, for the sample, if there are more than `maxPages` pages. */
export async function readPages<Item, Token = string>(
  maxPages: number,
  readPage: (token: Token | undefined) => Promise<Page<Item, Token>>,
): Promise<{ items: Item[]; incomplete?: string }> {
  const pages: Item[][] = [];
  let token: Token | undefined;
  while (pages.length < maxPages) {
    const page = await readPage(token);
    pages.push(page.items);
    token = page.nextToken;
    if (!token) return { items: pages.flat() };
  }
  return { items: pages.flat(), incomplete: `the response has more than ${maxPages} pages` };
}

export function sumValues(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0);
}
