import { expect, test } from "bun:test";
import { RE2JS } from "re2js";
import { convertGlob } from "./glob.ts";

test.each([
  ["*.csv", "in/2025/a.csv", true],
  ["*.csv", "a-csv", false],
  ["in/**", "out/in/a", false],
  ["?.{csv,js{on,}}", "é.js", true],
  ["?.{csv,json}", "ab.csv", false],
  ["[a-c][!xy]", "bz", true],
  ["[a-c][!xy]", "bx", false],
  ["a\\*(,)}", "a*(,)}", true],
  ["a\\*", "ab", false],
])("%s matches %s: %p", (glob, name, expected) => {
  expect(RE2JS.compile(convertGlob(glob)).matches(name)).toBe(expected);
});

test.each(["[a", "[]", "[z-a]", "{a,b"])("%s is invalid", (glob) => {
  expect(convertGlob(glob)).toBeUndefined();
});
