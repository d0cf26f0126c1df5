// Inputs that the real server in e2e/triggers/prometheus/data-loss.test.ts cannot give.
import { expect, test } from "bun:test";
import { buildProducersQuery } from "./data-loss.ts";
import { parseSelectors } from "./selectors.ts";

test.each([
  ["vector(1)", []],
  ['a{code="}"} offset 1m / on (job) rate(a{code="}"}[1m] @ end())', [["a", ['code="}"'], []]]],
  [
    '{"http.requests", "job"="web", code!~`5..`}',
    [["", ['"http.requests"', "code!~`5..`", '"job"="web"'], ['"job"="web"']]],
  ],
  ['a{job=} + b{instance=~"x",exported_job="y"}', [["b", ['instance=~"x"', 'exported_job="y"'], ['instance=~"x"']]]],
])("%s has the selectors %j", (query, expected) => {
  expect(parseSelectors(query).map(Object.values)).toEqual(expected);
});

test("the producers query stays short when thousands of targets are down", () => {
  const downGroups = Array.from({ length: 5000 }, (_, index) => ({ job: "pods", instance: `pod-${index}:80` }));
  expect(buildProducersQuery(parseSelectors('a{app="x"}'), downGroups)).toBe(
    'count by (job, namespace, instance) (last_over_time(a{app="x"}[1h]))',
  );
});
