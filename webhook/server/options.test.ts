import { expect, test } from "bun:test";
import { parseFlags } from "../../engine/cli/flags.ts";
import { parseServerOptions, SERVE_FLAGS } from "./options.ts";

const parseWords = (...words: string[]) => parseServerOptions(parseFlags(SERVE_FLAGS, words));

test("by default it admits and scales directly, and lends nothing of its own", () => {
  expect(parseWords()).toMatchObject({
    ...{ mode: "direct", webhook: true, controller: true, observe: false, externalMetrics: false },
    ...{ watchNamespaces: [], identityAllowList: [], allowLinkLocal: false, fileRoot: undefined },
    ...{ timeoutMs: 3000, syncPeriodMs: 15_000, webhookPort: 9443, httpPort: 8080 },
  });
});

test("lists may repeat, or hold commas and spaces", () => {
  expect(parseWords("--watch-namespaces", "a, b,", "--watch-namespaces=c,a").watchNamespaces).toEqual(["a", "b", "c"]);
});

test("only a controller that scales through HPAs serves external metrics", () => {
  const flags = [[], ["--no-webhook"], ["--observe"], ["--no-controller"]];
  expect(flags.map((overrides) => parseWords("--mode=hpa", ...overrides).externalMetrics)).toEqual([
    true,
    true,
    false,
    false,
  ]);
});

test.each([
  ["--http-timeout=3000", "--http-timeout takes a time with its unit"],
  ["--sync-period=0s", "from 100ms to 1h"],
  ["--http-port=70000", "--http-port takes a port"],
  ["--http-port=9443", "must differ"],
  ["--shard=Team_A", "--shard takes up to 63"],
  ["--watch-namespaces=a/b", "--watch-namespaces takes up to 63"],
  ["--watch-namespaces=", "--watch-namespaces names no namespace"],
  ["--no-webhook --no-controller", "nothing to run"],
  ["--observe --no-controller", "--observe needs the controller"],
  ["--mode=HPA", "--mode takes direct, hpa"],
])("%s is refused", (words, message) => {
  expect(() => parseWords(...words.split(" "))).toThrow(message);
});
