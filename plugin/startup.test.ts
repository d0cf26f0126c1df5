import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";

const ROOT = resolve(import.meta.dirname, "..");
const EAGER_IMPORT = /^(?:import|export) (?!type |defer )(?:[^;"]*? from )?"([^"]+)";/gm;

/** The files and packages that are evaluated when `entryPoint` is imported. */
function listEagerImports(entryPoint) {
  const modules = new Set([entryPoint]);
  for (const path of modules) {
    if (!path.endsWith(".ts")) continue;
    for (const [, specifier] of readFileSync(resolve(ROOT, path), "utf8").matchAll(EAGER_IMPORT))
      modules.add(specifier.startsWith(".") ? relative(ROOT, resolve(ROOT, dirname(path), specifier)) : specifier);
  }
  return [...modules];
}

test("lint starts without a trigger definition, an HTTP client or the logger", () => {
  const modules = listEagerImports("plugin/commands/lint.ts");
  expect(modules).toContain("engine/triggers/scalers/index.ts");
  expect(modules.filter((name) => /^(node:https?|pino)$|\/scalers\/(?!index\.ts)/.test(name))).toEqual([]);
});
