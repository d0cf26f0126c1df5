import assert from "node:assert/strict";
import type { ReadResult } from "../../../engine/triggers/session.ts";
import type { TriggerReader } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";

/** True for a complete read of `expected`, false for a failed or incomplete read. Throws on any other read. */
export function checkOutcome(outcome: ReadResult, expected: number): boolean {
  if (!outcome.ok || outcome.incomplete) return false;
  assert.equal(
    outcome.value,
    expected,
    `Expected ${expected}, or a failed or incomplete read: ${JSON.stringify(outcome)}`,
  );
  return true;
}

/** Reads until a read is complete, and asserts that the first such read has the value `expected`. */
export async function expectRecovery(reader: TriggerReader, expected: number): Promise<void> {
  const outcome = await waitUntil(
    async () => {
      const outcome = await reader.read();
      assert(outcome.ok && !outcome.incomplete, JSON.stringify(outcome));
      return outcome;
    },
    // An election can take several rounds, and a stalled Redis sentinel starts none for 30 s.
    { description: `a complete read of ${expected}`, interval: 50, timeout: 120_000 },
  );
  checkOutcome(outcome, expected);
}

/** Reads continuously while `action` runs, and applies `checkOutcome` to every read. */
export async function checkReadsDuring(
  reader: TriggerReader,
  expected: number,
  action: () => Promise<unknown>,
): Promise<void> {
  let isRunning = true;
  const readContinuously = async (): Promise<void> => {
    while (isRunning) checkOutcome(await reader.read(), expected);
  };
  await Promise.all([
    readContinuously(),
    action().finally(() => {
      isRunning = false;
    }),
  ]);
}
