import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const CONTROLLER_DIRECTORY = join(import.meta.dirname, "..");
const CONDITION_TYPES = ["Ready", "Active", "Fallback", "Paused", "ScalingActive"];
const OTHER_LITERALS = [
  ...CONDITION_TYPES,
  "True",
  "False",
  "Unknown",
  "Failing",
  "Happy",
  "ScaledObject",
  "ScaledJob",
];

/** The PascalCase literals of the functions that build conditions, and the constants named `*_REASON`. */
function findReasons(source: string): string[] {
  const builders = source
    .split(/^(?=(?:export )?function )/m)
    .filter((text) => /^[^\n]*function build\w+/.test(text) && text.includes("buildCondition("));
  const literals = builders.flatMap((text) => [...text.matchAll(/"([A-Z][A-Za-z]+)"/g)].map(([, literal]) => literal));
  const suffixes = builders.flatMap((text) => [...text.matchAll(/\$\{kind\}([A-Z]\w+)/g)].map(([, suffix]) => suffix));
  return [
    ...literals.filter((literal) => !OTHER_LITERALS.includes(literal)),
    ...suffixes.flatMap((suffix) => [`ScaledObject${suffix}`, `ScaledJob${suffix}`]),
    ...[...source.matchAll(/const \w+_REASON = "(\w+)"/g)].map(([, reason]) => reason),
  ];
}

test("the troubleshooting page lists exactly the condition reasons of the source", () => {
  const files = readdirSync(CONTROLLER_DIRECTORY, { recursive: true, encoding: "utf8" }).filter((path) =>
    /(?<!\.test)\.ts$/.test(path),
  );
  const reasons = files.flatMap((path) => findReasons(readFileSync(join(CONTROLLER_DIRECTORY, path), "utf8")));
  const page = readFileSync(join(CONTROLLER_DIRECTORY, "../../docs/troubleshooting.md"), "utf8");
  const cells = [...page.matchAll(/^\| \w+=\w+ \|([^|]+)\|/gm)].map(([, cell]) => cell).join();
  expect(new Set(cells.match(/(?<=`)\w+(?=`)/g))).toEqual(new Set(reasons));
});
