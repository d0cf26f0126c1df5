import { expect, test } from "bun:test";
import { toQuantity } from "./routes.ts";

test.each([
  [0, "0"],
  [300, "300"],
  [0.25, "250m"],
  [-1.5, "-1500m"],
  [1e-9, "0"],
  [1e30, "9000000000000000"],
])("%p is the quantity %s", (value, quantity) => {
  expect(toQuantity(value)).toBe(quantity);
});
