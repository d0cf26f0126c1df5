import { expect, test } from "bun:test";
import { isLabelSelector, parseSelector } from "./label-selector.ts";

test.each([
  ["", true],
  ["team=shop", true],
  ["team==shop, tier", true],
  ["team!=shop", false],
  ["zone!=a", true],
  ["team in (a, shop),!zone", true],
  ["team notin (a,shop)", false],
  ["zone in (a)", false],
  ["constructor", false],
])("%j on team=shop,tier=web is %p", (text, matches) => {
  expect(parseSelector(text)({ team: "shop", tier: "web" })).toBe(matches);
});

test.each(["team=shop,", "!team=shop", "team in shop", "a>1"])("%j is rejected", (text) => {
  expect(() => parseSelector(text)).toThrow("is not a label selector");
});

test.each([
  ["tier>1", true],
  ["tier < 3,app=web", true],
  ["tier>=1", false],
  ["!tier>1", false],
  ["app: web", false],
])("isLabelSelector(%j) is %p", (text, expected) => {
  expect(isLabelSelector(text)).toBe(expected);
});
