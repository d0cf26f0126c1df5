import { expect, test } from "bun:test";
import { parseExplanationDocument } from "../../engine/explain/wire-format.ts";
import { getTerminal } from "../cli/terminal.ts";
import { renderReport } from "./render.ts";

const report = {
  ...{ kind: "ScaledObject", name: "app", minReplicas: 0, maxReplicas: 9, currentReplicas: 4, desiredReplicas: 4 },
  ...{ reason: "held", isActive: true, triggers: [], next: [], problems: [], findings: [], history: [], chart: [] },
  ...{ at: "2027-03-01T09:00:00.000Z", source: "controller", sourceNotes: [] },
  steps: [
    { kind: "trigger", replicas: 1, text: "the queue needs 1" },
    { kind: "futureStep", replicas: 4, text: "a newer server holds the count", futureField: true },
  ],
};
const parseWithChanges = (changes) =>
  parseExplanationDocument(JSON.stringify({ format: 2, mode: "direct", report, pollResults: [], ...changes }));

test("an unknown step kind is printed from its text", () => {
  const lines = renderReport((parseWithChanges({ futureField: 1 }) as any).report, getTerminal({}));
  expect(lines.join("\n")).toMatch(/4 +a newer server holds the count/);
});

test("a different format names the older program", () => {
  expect([parseWithChanges({ format: undefined }), parseWithChanges({ format: 3 })]).toEqual([
    "serverOutdated",
    "pluginOutdated",
  ]);
});

test("a document of this format is validated", () => {
  expect(() => parseWithChanges({ report: { ...report, steps: [{ kind: "trigger" }] } })).toThrow("replicas");
});
