import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { compileFormula, FormulaError } from "./formula.ts";
import { functions } from "./functions.ts";
import { methods } from "./time-functions.ts";

const values = { a: 2, b: 5, zero: 0, down: null, "my-queue": 7, count: 3, backlog: 40 };
const names = Object.keys(values);
/** A Tuesday. */
const NOW = Date.parse("2026-07-07T13:05:30.250Z");
const evaluateSource = (source: string) => compileFormula(source, names).evaluate(values, NOW);

describe("results", () => {
  test.each<[string, number | null]>([
    ["(a + b) / 2", 3.5],
    ["7 / 2", 3.5],
    ["1 + 2 * 3 - 4", 3],
    ["10 - 3 - 2", 5],
    ["2 ** 3 ^ 2", 512],
    ["-a ** 2", -4],
    ["2 ** -1", 0.5],
    ["-7 % 4", -3],
    ["2 / 3", 0.666],
    ["-2 / 3", -0.666],
    ["-0.0001", 0],
    ["1_000 + 0x10 + 0b11 + 0o7 + .5 + 1e2 + 1.", 1127.5],
    ["a > 2 ? a + b : b > 4 ? 10 : 20", 10],
    ["a > 1 ?.5 : 1", 0.5],
    ["1 < a < b <= 5 ? 1 : 0", 1],
    ["1 < b < a ? 1 : 0", 0],
    ["a > 1 or b > 9 and zero > 0 ? 1 : 0", 1],
    ["not (a > 1) || !(b == 5) ? 1 : 0", 0],
    ["a in [1, 2] && b not in 1..4 ? 1 : 0", 1],
    ["if a > 3 { 1 } else if a > 1 { 2 } else { 3 }", 2],
    ["let total = a + b; let half = total / 2; half + total", 10.5],
    ["down ?? a", 2],
    ["zero ?? a", 0],
    ["down ?? down ?? 8", 8],
    ["down ?? down", null],
    ["a + down ?? 1", 3],
    ["(down ?? 1) + a", 3],
    ["down != nil && down > 1 ? down : b", 5],
    ["count([a, b, zero], {# > 1})", 2],
    ["count([a > 1, b > 9])", 1],
    ["count + 1", 4],
    ['$env["my-queue"] + $env.a', 9],
    ["max(a, b, 3) + min([a, b], 1)", 6],
    ["min(a / zero, 10)", 10],
    ["round(2.5) * 10 + round(-2.5)", 27],
    ["ceil(1.2) + floor(-1.2) + abs(-3) + int(-2.9) + float(1)", 2],
    ["sum([a, b]) + sum(1..3, # * 2)", 19],
    ["mean([a, b]) + median([9, 1, 5]) + median(1, 2, 3, 4)", 11],
    ["[a, b, down] | filter(# != nil) | map(# * 2 + #index) | sum()", 15],
    ["all([a, b], # > 1) && any([a], # > 1) && none([a], # > 2) && one([a, b], # > 2) ? 1 : 0", 1],
    ["sum(map([1, 2], sum(map([10, 20], #)) + #))", 63],
    ["reduce([a, b], #acc * #) + reduce([a, b], #acc + #, 100)", 117],
    ["sort([a, 10, b], 'desc')[0] + [a, b][-1] + len([1, 2, 3][1:])", 17],
    ["find([a, b], # > 9) ?? findIndex([a, b], # > 2)", 1],
    ["first(reverse(uniq(concat([1, 2], flatten([[2], [3]]))))) + last(take([4, 5, 6], 2))", 8],
    ["get([a], 3) ?? 9", 9],
    ["now().Hour() >= 7 ? a : 0", 2],
    ['now().In(timezone("Asia/Kolkata")).Hour() * 100 + now(timezone("Asia/Kolkata")).Minute()', 1835],
    ['now().Weekday() in 1..5 && now().Weekday().String() == "Tuesday" ? int(now().Month()) : 0', 7],
    ['now().Format("15:04") >= "13:05" ? 1 : 0', 1],
    ['(now() - date("2026-07-06")).Truncate(duration("1h")).Hours()', 37],
    ['date("7 Jul 26 3:04PM", "2 Jan 06 3:04PM", "Europe/Berlin") + duration("2m") > now() ? 1 : 0', 1],
    ['(now() - duration("1h") * (a > 1 ? 2 : 3)).Hour()', 11],
    ['(now() - duration("1h") * max(2, abs(-3), min(1, 2))).Hour()', 10],
    ['(now() - duration("1h") * (let hours = 2; hours)).Hour()', 11],
    ['date("2026-01-31").AddDate(0, 1, 0).Day()', 3],
    ['{day: a, night: b}["night"] + {"x y": {z: 1}}["x y"].z', 6],
    ["{x: a}?.y?.z ?? 4", 4],
    ["[{n: a}, {n: b}] | sortBy(.n, 'desc') | map(.n) | first()", 5],
    ["len(groupBy(1..5, # % 2)[1]) + sum(values(fromPairs([['x', a]])))", 5],
    ['$env["back" + "log"] + ("a" in $env ? 1 : 0)', 41],
    ['int(split(upper("a,12"), ",")[1]) + len(replace("a\\tb", "\\t", "--"))', 16],
    ['string(a) matches "^[0-9]$" && "abc" not contains "x" ? "2.5" : "0"', 2.5],
    ['fromJSON(toJSON({n: [a]})).n[0] + (type(a) == "float" && type(1) == "int" ? 1 : 0)', 3],
    ["bitor(bitshl(1, 40), bitand(7, bitnot(2))) - 2 ** 40", 5],
    ["(a; b)", 5],
    ["len(groupBy([a, b], # > 9)[true])", 0],
    ["a + // the fast queue\r\n  b /* the slow one */\n", 7],
  ])("%s", (source, expected) => expect(evaluateSource(source)).toBe(expected));

  test("names lists each trigger used once, and no variable", () => {
    expect(compileFormula('let x = b; x + a * b + $env["my-queue"]', names).names).toEqual(["b", "a", "my-queue"]);
  });
});

describe("refused when compiled", () => {
  test.each([
    [" ", "the formula is empty"],
    ["a +", "column 4: expected a value, but the formula ends"],
    ["(a + b", 'column 7: expected ")"'],
    ["a b", 'column 3: expected an operator, but found "b"'],
    ["a = 1 ? 1 : 0", 'to compare, write "=="'],
    ["a +\n  @", 'line 2, column 3: unexpected character "@"'],
    ["a \u001b", "unexpected character U+001B"],
    ["a + backlgo", 'column 5: unknown name "backlgo"; did you mean backlog?'],
    ["elsewhere", "the named triggers are a, b"],
    ["1 + my-queue", 'column 5: the "-" in "my-queue" reads as a minus; write $env["my-queue"]'],
    ["my_queue", 'did you mean $env["my-queue"]?'],
    ["cieL(a)", "unknown function"],
    ["MAX(a, b)", "did you mean max?"],
    ["constructor(a)", "unknown function"],
    ["__proto__", "unknown name"],
    ["now().hour()", "did you mean Hour?"],
    ["a.Hour()", "Hour() needs a time, but got a number"],
    ["now().Hour(1)", "takes 0 arguments, but got 1"],
    ['now().In(timezone("Mars/Base")).Hour()', "needs an IANA time zone"],
    ['date("2026-02-30").Day()', "out of range"],
    ["now() + 1", "needs a number, but got a time"],
    ['len("\\q")', "invalid escape sequence"],
    ["a > b", "gives true or false, not a number; write CONDITION ? 1 : 0"],
    ["[a, b]", "gives a list, not a number"],
    ["nil", "gives nil, not a number"],
    ["a ? 1 : 0", "the condition needs true or false, but got a number"],
    ["a + (b > 1)", 'column 3: "+" needs a number, but got true or false'],
    ["sum(a, b)", "sum() needs a list, but got a number"],
    ["abs(a, b)", "abs() takes 1 argument, but got 2"],
    ["max()", "takes at least 1 argument"],
    ["# + 1", "only in a predicate"],
    ["down ?? 1 + a", 'cannot follow "??" without parentheses'],
    ["let a = 1; a", "already taken"],
    ["1e999", "not a number that a formula can hold"],
  ])("%j", (source, message) => expect(() => compileFormula(source, names)).toThrow(message));

  test.each([
    ["size", "1".padEnd(8193), "the limit is 8192"],
    ["brackets", `${"(".repeat(4000)}1${")".repeat(4000)}`, "nests more than 100"],
    ["signs", `${"-".repeat(8000)}1`, "nests more than 100"],
    ["a chain", `${"a+".repeat(4000)}a`, "chains over 500"],
    ["chained comparisons", `${"(0<".repeat(30)}1${"<2?1:0)".repeat(30)}`, "too many operations"],
  ])("past the limit of %s", (_, source, message) => expect(() => compileFormula(source, names)).toThrow(message));
});

describe("faults when run", () => {
  test.each([
    ["a / zero", "gives Infinity"],
    ["zero / zero", "gives NaN"],
    ["max(int(a / zero), 0)", "division by zero"],
    ["a % zero", "divides by zero"],
    ["a + down", 'column 3: "+" needs a number, but got nil; give it a default with "??"'],
    ["max(a, down)", "got nil"],
    ["a > 1 ? true : 1", "not a number"],
    ["[a][3]", "outside the list"],
    ['"a" matches "(" ? 1 : 0', "invalid regular expression"],
    ['len(reduce(1..60, #acc + #acc, "a"))', "more than 100000 steps"],
    ['len(repeat("a", 1e9))', "more than 100000 steps"],
    ["len(toJSON(reduce(1..60, ({x: #acc, y: #acc}), 1)))", "more than 100000 steps"],
    ["len(1..1e15)", "more than 100000 steps"],
    ["sum(1..999, sum(1..999))", "more than 100000 steps"],
    ["max(reduce(1..60, [#acc, #acc], 1))", "more than 100000 steps"],
    ["max(reduce(1..9000, [#acc], 1))", "nested more than 100 deep"],
  ])("%s", (source, message) => {
    const formula = compileFormula(source, names);
    expect(() => formula.evaluate(values, NOW)).toThrow(message);
  });

  test("a trigger with no value is never read as zero or nil", () => {
    expect(() => compileFormula("a ?? 0", names).evaluate({})).toThrow('trigger "a" has no value');
  });
});

describe("properties", () => {
  const seeded = { seed: 20, numRuns: 2000 };
  const expectMetricOrFormulaError = (source: string) => {
    try {
      const result = evaluateSource(source);
      return result === null || Number.isFinite(result);
    } catch (error) {
      return error instanceof FormulaError;
    }
  };

  test("any text gives a metric or a FormulaError", () => {
    const words = [
      ...names,
      ...'1 2.5 nil true # #acc ( ) [ ] { } , ; ? : ?? .. + - * < == ! | in not let = if else $env "a" max( map( . ?. now() Hour( matches ::'.split(
        " ",
      ),
    ];
    const randomTokens = fc.array(fc.constantFrom(...words), { maxLength: 12 }).map((parts) => parts.join(" "));
    fc.assert(fc.property(fc.oneof(fc.string({ unit: "binary" }), randomTokens), expectMetricOrFormulaError), seeded);
  });

  test("any function on any arguments gives a metric or a FormulaError", () => {
    const operand = fc.constantFrom(
      "a",
      "down",
      "-1",
      "0.5",
      "[]",
      "[a, down]",
      "[[a], b]",
      "1..3",
      "#",
      "# > 1",
      "'x'",
      "{x: a}",
      "now()",
      "duration('1h')",
      "timezone('UTC')",
    );
    const call = fc
      .tuple(fc.constantFrom(...Object.keys(functions)), fc.array(operand, { maxLength: 3 }))
      .map(([name, operands]) => `max([${name}(${operands.join(", ")})])`);
    fc.assert(fc.property(call, expectMetricOrFormulaError), seeded);
  });

  test("any method or operator on any operands gives a metric or a FormulaError", () => {
    const operand = fc.constantFrom(
      "a",
      "(-1e18)",
      "nil",
      "'2006'",
      "[a]",
      "{}",
      "now()",
      "now().Month()",
      "duration('-1h')",
    );
    const hidden = operand.map((text) => `[${text}][0]`);
    const method = fc
      .tuple(hidden, fc.constantFrom(...Object.keys(methods)), fc.array(hidden, { maxLength: 3 }))
      .map(([receiver, name, operands]) => `${receiver}.${name}(${operands})`);
    const operation = fc.tuple(hidden, fc.constantFrom(..."+ - * < == in matches".split(" ")), hidden);
    const source = fc
      .oneof(
        method,
        operation.map((parts) => parts.join(" ")),
      )
      .map((text) => `len(string(${text}))`);
    fc.assert(fc.property(source, expectMetricOrFormulaError), seeded);
  });

  test("arithmetic written with the fewest brackets keeps its value", () => {
    type Term = { text: string; precedence: number; value: number };
    const operations: [string, number, (x: number, y: number) => number][] = [
      ["+", 1, (x, y) => x + y],
      ["-", 1, (x, y) => x - y],
      ["*", 2, (x, y) => x * y],
      ["/", 2, (x, y) => x / y],
    ];
    const parenthesizeTerm = (term: Term, precedence: number) =>
      term.precedence < precedence ? `(${term.text})` : term.text;
    const { term } = fc.letrec<{ term: Term }>((tie) => ({
      term: fc.oneof(
        { maxDepth: 5 },
        fc.integer({ min: -50, max: 50 }).map((value) => ({ text: String(value), precedence: 3, value })),
        fc.tuple(tie("term"), fc.constantFrom(...operations), tie("term")).map(([x, [sign, precedence, apply], y]) => ({
          text: `${parenthesizeTerm(x, precedence)} ${sign} ${parenthesizeTerm(y, precedence + 1)}`,
          precedence,
          value: apply(x.value, y.value),
        })),
      ),
    }));
    fc.assert(
      fc.property(term, ({ text, value }) => {
        if (Number.isFinite(value)) expect(Math.abs(evaluateSource(text)! - value)).toBeLessThan(0.0011);
        else expect(() => evaluateSource(text)).toThrow(FormulaError);
      }),
      seeded,
    );
  });
});
