import { expect, test } from "bun:test";
import { parseFlags } from "./flags.ts";

const FLAGS = {
  name: { type: "positional", required: false },
  namespace: { type: "string", alias: "n" },
  output: { type: "enum", alias: "o", options: ["json", "yaml"] },
  watch: { type: "boolean", alias: "w" },
  set: { type: "string", multiple: true },
} as const;
const parseLine = (line: string) => parseFlags(FLAGS as any, line.split(" "));

test.each(["-o json", "-ojson", "-o=json", "--output json", "--output=json", "-o yaml -o json", "-wo json"])(
  "%s",
  (line) => {
    expect(parseLine(`${line} app`)).toMatchObject({ name: "app", output: "json" });
  },
);

test("flags that repeat, and booleans with a value", () => {
  expect(parseLine("--set a=1 --set=b=2 --watch=false")).toMatchObject({ set: ["a=1", "b=2"], watch: false });
});

test.each([
  ["--wacth", "unknown flag --wacth; did you mean --watch?"],
  ["-namespace shop", "did you mean --namespace?"],
  ["-n --watch", "-n needs a value"],
  ["-o jsno", "did you mean json?"],
  ["--watch=yes", "takes no value"],
  ["-wx", "unknown flag -x"],
  ["one two", 'unexpected argument "two"'],
])("%s is rejected", (line, message) => expect(() => parseLine(line)).toThrow(message));
