import { expect, test } from "bun:test";
import { fitTable, formatTable, wrapWithHangingIndent } from "./layout.ts";

test("a wide character takes two columns", () => {
  expect(
    formatTable(
      [
        ["注文", "1"],
        ["web", "2"],
      ],
      1,
    ),
  ).toEqual(["注文 1", "web  2"]);
  expect(wrapWithHangingIndent("- ", "注文注文 注文 a", 12)).toEqual(["- 注文注文", "  注文 a"]);
});

test("fitTable moves the last column down, then omits optional columns, then shortens cells", () => {
  const rows = [
    ["NAME", "METRIC", "REASON"],
    ["checkout-worker-europe-west", "60", "the queue has 60 messages"],
  ];
  expect(fitTable(rows, 80, ["METRIC"])[1]).toEqual([
    "checkout-worker-europe-west   60       the queue has 60 messages",
  ]);
  expect(fitTable(rows, 40, ["METRIC"])[1]).toEqual([
    "checkout-worker-europe-west  60",
    "    the queue has 60 messages",
  ]);
  expect(fitTable(rows, 30, ["METRIC"])[1]?.[0]).toBe("checkout-worker-europe-west");
  expect(fitTable(rows, 20, ["METRIC"])[1]?.[0]).toBe("checkout-…rope-west");
});
