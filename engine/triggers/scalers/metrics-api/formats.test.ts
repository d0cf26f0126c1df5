import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { TriggerError } from "../../../util/errors.ts";
import { compileJsonPath } from "../../clients/gjson.ts";
import { compileValueLocation } from "./formats.ts";

const json = JSON.stringify({
  "a.b": 1,
  "@odata.count": 2,
  memory: "2Ki",
  none: null,
  on: true,
  secret: "hunter2",
  sizes: [3, 9, 27],
  queues: [
    { name: "mail", size: 4, paused: false, tags: ["slow"] },
    { name: "sms (eu).1", size: 12, paused: true, tags: ["fast"] },
  ],
});
const prometheus = `# HELP jobs jobs 99\r
# TYPE jobs gauge\r
jobs_total 50\r
jobs{queue="a} \\"b\\"",state="new",} 1 1700000000\r
jobs{queue="mail",state="new"} 2.5e+01\r
{"my.jobs",queue="mail"} 3\r
stale NaN`;
const bodies = {
  json,
  prometheus,
  yaml: "queues:\r\n  - size: 4\r\n  - size: 250m\r\nempty:\r\n",
  xml: '<?xml version="1.0"?><all><queue id="1"><size> 4 </size></queue><queue><size>5</size></queue><empty/></all>',
};
const selectNumber = async (format, location, body = bodies[format]) =>
  (await compileValueLocation(format, location))({ body });

test.each([
  ["json", "a\\.b", 1],
  ["json", "@odata\\.count", 2],
  ["json", "memory", 2048],
  ["json", "sizes.1", 9],
  ["json", "sizes.#", 3],
  ["json", 'queues.#(name%"*s*(eu)*1").size', 12],
  ["json", "s?z*.2", 27],
  ["json", "sizes.#(>3)", 9],
  ["json", "sizes|@reverse|0", 27],
  ["json", "queues.#.size|1", 12],
  ["json", 'queues.#(name=="sms (eu).1").size', 12],
  ["json", 'queues.#[name="mail"].size', 4],
  ["json", 'queues.#(name!%"m*").size', 12],
  ["json", "queues.#(paused==true).size", 12],
  ["json", "queues.#(size>=4)#|#", 2],
  ["json", 'queues.#(tags.#(=="fast")).size', 12],
  ["json", "[absent,memory].0", 2048],
  ["json", "[absent,!0].0", 0],
  ["json", '{"z":sizes.0}.z', 3],
  ["json", "queues.#(paused==~true).size", 12],
  ["json", "queues.#(absent==~false)#|#", 2],
  ["json", "@dig:size|1", 12],
  ["yaml", "queues.0.size", 4],
  ["yaml", "queues.1.size", 0.25],
  ["xml", "all.queue.0.size", 4],
  ["prometheus", "jobs", 1],
  ["prometheus", "jobs{ state='new', queue='mail' }", 25],
  ["prometheus", 'jobs{queue=~"m.*"}', 25],
  ["prometheus", 'jobs{queue!="a} \\"b\\""}', 25],
  ["prometheus", '{__name__="my.jobs"}', 3],
])("%s at %s", async (format, location, value) => {
  expect(await selectNumber(format, location)).toBe(value);
  expect(await selectNumber(format, location, `\uFEFF${bodies[format]}`)).toBe(value);
});

test.each([
  ["json", "absent", "has nothing at"],
  ["json", "sizes.length", "has nothing at"],
  ["json", "constructor.length", "has nothing at"],
  ["json", 'queues.#(name=="fax").size', "has nothing at"],
  ...["none", "on", "secret", "sizes"].map((location) => ["json", location, "is not a number"]),
  ["yaml", "empty", "is not a number"],
  ["xml", "all.empty", "is not a number"],
  ["prometheus", 'jobs{queue="fax"}', "has nothing at"],
  ["prometheus", "stale", "is not a number"],
])("%s at %s is an error, never 0", (format, location, message) =>
  expect(selectNumber(format, location)).rejects.toThrow(message),
);

test.each([
  ['{"n": 42, "avg": NaN, "max": -Infinity,}', "n", 42],
  ['{"a": 1}\n{"a": 2}\n', "..1.a", 2],
  ['{"a": 1}\n{"a": 2}\n', "..#", 2],
  ['{"a": 1}\n{"a": 2}\n', "a", 1],
  ['{"500": 7, "200": 9}', "@values.0", 7],
  ['{"body": "{\\"count\\": 6}"}', "body.@fromstr.count", 6],
  ['{"a": [{"x": 1}, {"x": 2, "y": 3}]}', "a.@join.x", 2],
  ['{"id": [1, 2], "size": [5, 6]}', "@group.#(id==2).size", 6],
  ["[[1, [2, 3]], 4]", '@flatten:{"deep":true}.#', 4],
])("%j at %s", async (body, location, value) => expect(await selectNumber("json", location, body)).toBe(value));

test.each([
  ['{"n": NaN}', "n", "is not a number"],
  ['{"n": 42', "n", "is not JSON"],
  ["{}", "absent.@values.#", "has nothing at"],
  ["[1]", `${"[@this,@this].".repeat(40)}@tostr`, "more than 3000000 steps"],
])("%j at %s is an error", (body, location, message) =>
  expect(selectNumber("json", location, body)).rejects.toThrow(message),
);

test.each(["yaml", "xml"])("rejects more than 1 MiB of %s", (format) =>
  expect(selectNumber(format, "a", bodies[format].padEnd(2 ** 20 + 1))).rejects.toThrow("more than 1 MiB"),
);

test("any path either evaluates or throws a TriggerError", () => {
  const parts = fc.constantFrom(
    ...'queues size . | # ( ) [ ] \\ " * == % 0 @values { } , : ! ~true .. @dig @group @join @tostr @fromstr @flatten'.split(
      " ",
    ),
  );
  const isHandled = (path) => {
    try {
      compileJsonPath(path.join(""))(JSON.parse(json));
      return true;
    } catch (error) {
      return error instanceof TriggerError;
    }
  };
  fc.assert(fc.property(fc.array(parts), isHandled), { seed: 9, numRuns: 2000 });
});
