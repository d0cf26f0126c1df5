// Watches many idle triggers for a change, as the controller's pollers do.
import { expect } from "bun:test";
import { MIN_TRIGGER_COUNT } from "../../../engine/triggers/clients/change-detector.ts";
import { openSession, type TriggerSpec } from "./trigger-reader.ts";
import { waitUntil } from "./wait.ts";

export const WATCHED_INDEXES: number[] = Array.from({ length: MIN_TRIGGER_COUNT + 2 }, (_, index) => index);

export interface ChangeWatches extends Disposable {
  /** Waits until as many watches have ended as `indexes` has, and expects exactly those. */
  expectChanged(indexes: number[]): Promise<void>;
}

/** Each trigger must read 0. They must not share a server and credentials with those of a concurrent test. */
export async function watchTriggers(triggers: TriggerSpec[]): Promise<ChangeWatches> {
  const sessions = triggers.map((trigger) => openSession({ timeoutMs: 60_000, ...trigger }));
  const changedIndexes: number[] = [];
  for (const session of sessions) await waitUntil(async () => expect(await session.read()).toMatchObject({ value: 0 }));
  // Synchronous, so that no round starts before the last watch.
  for (const [index, session] of sessions.entries()) {
    expect(session.watchForChange(() => changedIndexes.push(index))).toBeFunction();
  }
  return {
    async expectChanged(indexes) {
      await waitUntil(() => changedIndexes.length >= indexes.length);
      expect(changedIndexes.toSorted((a, b) => a - b)).toEqual(indexes);
    },
    [Symbol.dispose]() {
      for (const session of sessions) session.close();
    },
  };
}
