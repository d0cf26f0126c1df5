import { setImmediate } from "node:timers/promises";

/**
 * Merges the calls made in one tick, or while a request is in flight, into one request. A call never joins a request that
 * has been sent, so its response is newer than the call, and it waits for at most one other request.
 */
export class RequestBatcher<Item, Response> {
  #next: { items: Item[][]; response: Promise<Response> } | undefined;
  #previous: Promise<unknown> = Promise.resolve();

  constructor(private readonly send: (items: Item[]) => Promise<Response>) {}

  /** Resolves to the response for the whole batch, which may contain an item more than once. */
  request(items: Item[]): Promise<Response> {
    if (!this.#next) {
      const batch: Item[][] = [];
      const response = Promise.all([this.#previous, setImmediate()]).then(() => {
        this.#next = undefined;
        return this.send(batch.flat());
      });
      this.#next = { items: batch, response };
      this.#previous = response.then(
        () => {},
        () => {},
      );
    }
    this.#next.items.push(items);
    return this.#next.response;
  }
}
