// The `matches` operator. RE2 is Go's syntax, and takes linear time.
import { LRUCache } from "lru-cache";
import defer * as re2 from "re2js";
import type { EvaluationContext } from "./values.ts";

const MAX_PATTERN_LENGTH = 200;
const COMPILE_STEPS = 1000;

const patterns = new LRUCache<string, re2.RE2JS>({ max: 100, memoMethod: (source) => re2.RE2JS.compile(source) });

export function matchesPattern(context: EvaluationContext, text: string, source: string): boolean {
  if (source.length > MAX_PATTERN_LENGTH) context.fail(`takes a pattern of at most ${MAX_PATTERN_LENGTH} characters`);
  let pattern: re2.RE2JS;
  try {
    pattern = patterns.memo(source);
  } catch {
    return context.fail("got an invalid regular expression");
  }
  context.consumeBudget(COMPILE_STEPS + pattern.programSize() * (text.length + 1));
  return pattern.matcher(text).find();
}
