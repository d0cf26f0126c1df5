import { expect, test } from "bun:test";
import { isLocalServer } from "./local.ts";

test("--local takes loopback addresses alone", () => {
  const local = ["https://127.0.0.1:6443", "https://localhost", "https://[::1]:6443", "https://127.1.2.3"];
  const remote = ["https://10.0.0.1", "https://localhost.example.com", "https://127.0.0.1.example.com"];
  expect([...local, ...remote].filter(isLocalServer)).toEqual(local);
});
