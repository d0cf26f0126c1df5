import { describe, expect, test } from "bun:test";
import {
  type DepthHistory,
  describeBrokerFailure,
  describeLostQueues,
  describeUnconfirmedDepth,
  FAILOVER_HOLD_MS,
  LOSS_HOLD_MS,
  type MatchHistory,
  MIN_HOLD_INTERVAL_MS,
  updateDepthHistory,
  updateMatchHistory,
} from "./data-loss.ts";

describe("a pattern", () => {
  /** Returns, for each read, whether it is incomplete. */
  function replayMatches(...reads: [now: number, workByQueue: Record<string, number | undefined>][]): boolean[] {
    let history: MatchHistory | undefined;
    return reads.map(([now, workByQueue]) => {
      history = updateMatchHistory(history, new Map(Object.entries(workByQueue)), now);
      return describeLostQueues(history, now) !== undefined;
    });
  }

  test("is incomplete for LOSS_HOLD_MS after a queue with work disappears", () => {
    const results = replayMatches(
      [0, { a: 5, b: 1 }],
      [1, { b: 1 }],
      [LOSS_HOLD_MS, { b: 1 }],
      [LOSS_HOLD_MS + 1, { b: 1 }],
    );
    expect(results).toEqual([false, true, true, false]);
  });

  test("is complete when a drained queue disappears, or a lost queue returns", () => {
    expect(replayMatches([0, { a: 5 }], [1, { a: 0 }], [2, {}])).toEqual([false, false, false]);
    expect(replayMatches([0, { a: 5 }], [1, {}], [2, { a: 5 }], [3, {}])).toEqual([false, true, false, true]);
  });

  test("keeps the last known work of a queue that is down", () => {
    expect(replayMatches([0, { a: 5 }], [1, { a: undefined }], [2, {}]).at(-1)).toBe(true);
  });

  test("is not held continuously by routine queue deletion, but is held by a larger loss", () => {
    const later = LOSS_HOLD_MS + 1;
    const firstLoss = [
      [0, { a: 5 }],
      [1, {}],
    ];
    expect(replayMatches(...firstLoss, [later, { b: 5 }], [later, {}]).at(-1)).toBe(false);
    expect(replayMatches(...firstLoss, [later, { b: 11 }], [later, {}]).at(-1)).toBe(true);
    expect(replayMatches(...firstLoss, [later, { b: 5 }], [MIN_HOLD_INTERVAL_MS + 1, {}]).at(-1)).toBe(true);
  });
});

test("no match is a broker failure only if a node is down, or the broker is new and the vhost is empty", () => {
  const oldNode = { name: "a", running: true, uptime: LOSS_HOLD_MS };
  const newNode = { name: "b", running: true, uptime: 1000 };
  expect(describeBrokerFailure([oldNode, { name: "b", running: false }], 3)).toContain("node b is down");
  expect(describeBrokerFailure([newNode], 0)).toContain("started");
  expect(describeBrokerFailure([newNode], 3)).toBeUndefined();
  expect(describeBrokerFailure([oldNode, newNode], 0)).toBeUndefined();
  expect(describeBrokerFailure([], 0)).toBeUndefined();
});

describe("an AMQP depth", () => {
  /** Returns, for each read, whether it is incomplete. */
  function replayDepths(...reads: [now: number, messageCount: number, consumerCount: number][]): boolean[] {
    let history: DepthHistory | undefined;
    return reads.map(([now, messageCount, consumerCount]) => {
      history = updateDepthHistory(history, { messageCount, consumerCount }, now);
      return describeUnconfirmedDepth(history, now) !== undefined;
    });
  }

  test.each([
    [2, LOSS_HOLD_MS],
    [0, FAILOVER_HOLD_MS],
  ])("of 0 after messages and %d consumers is incomplete for %d ms", (consumerCount, holdMs) => {
    const results = replayDepths([0, 30, consumerCount], [1, 0, 0], [holdMs, 0, 0], [holdMs + 1, 0, 0]);
    expect(results).toEqual([false, true, true, false]);
  });

  test("of 0 is complete when consumers drained the queue, or have returned", () => {
    expect(replayDepths([0, 30, 2], [1, 0, 2], [2, 0, 0])).toEqual([false, false, false]);
    expect(replayDepths([0, 30, 2], [1, 0, 0], [2, 0, 1], [3, 0, 0])).toEqual([false, true, false, false]);
  });
});
