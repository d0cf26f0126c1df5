import { expect } from "bun:test";

/** A matcher for a failed read. */
export function buildFailure(code: string, text: string): object {
  return { ok: false, code, error: expect.stringContaining(text) };
}
