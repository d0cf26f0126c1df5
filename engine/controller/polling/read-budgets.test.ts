import { expect, test } from "bun:test";
import { ReadBudgets } from "./read-budgets.ts";

test("a namespace with many triggers does not take the read budget of one with few", () => {
  const budgets = new ReadBudgets();
  budgets.addTriggers("broker", "large", 1000);
  budgets.addTriggers("broker", "small", 2);
  budgets.addTriggers("other", "small", 50);
  expect(budgets.getDivisor("broker", "small")).toBe(4);
  expect(budgets.getDivisor("broker", "large")).toBe(1002);
  budgets.addTriggers("broker", "large", -1000);
  expect(budgets.getDivisor("broker", "small")).toBe(2);
});
