import { expect, test } from "bun:test";
import type { Report, TriggerRow } from "../../engine/explain/report.ts";
import { getTerminal } from "../cli/terminal.ts";
import { buildColumns } from "./chart.ts";
import { renderReport } from "./render.ts";

const getPastTimestamp = (seconds: number) =>
  new Date(Date.parse("2027-03-01T09:00:00Z") - seconds * 1000).toISOString();

function buildSampleReport(text: string): Report {
  const row: TriggerRow = {
    ...{ name: text, type: "rabbitmq", subject: `queue ${text}`, unit: "messages", metricType: "AverageValue" },
    ...{ isActive: true, metric: 15, target: 10, desiredReplicas: 2, error: null, isWinner: true },
    ...{
      comparison: "15 > 0",
      arithmetic: "15 ÷ 10",
      readAt: getPastTimestamp(4),
      evidence: [{ label: "consumers", value: text }],
    },
  };
  return {
    ...{
      kind: "ScaledObject",
      namespace: "shop",
      name: text,
      workload: `Deployment/${text}`,
      minReplicas: 0,
      maxReplicas: 20,
    },
    ...{ currentReplicas: 4, desiredReplicas: 4, readyReplicas: 4, isActive: true, reason: `queue ${text} needs 2` },
    triggers: [
      row,
      {
        ...row,
        isWinner: false,
        isActive: null,
        metric: null,
        desiredReplicas: null,
        evidence: [],
        error: text,
        remedy: text,
      },
    ],
    steps: [{ kind: "window", replicas: 4, text }],
    next: [text],
    problems: [{ cause: text, remedy: text }],
    findings: [{ severity: "note", path: "spec", message: text }],
    history: [{ at: getPastTimestamp(90), from: 0, to: 4, reason: text }],
    chart: [
      { at: getPastTimestamp(120), metric: 0, replicas: 0 },
      { at: getPastTimestamp(90), metric: 40, replicas: 4 },
      { at: getPastTimestamp(30), metric: 15, replicas: 4 },
    ],
    ...{ at: getPastTimestamp(0), source: "controller", sourceNotes: [text] },
  };
}

const createTty = (width: number, env = { NO_COLOR: "1" }) => getTerminal({ isTTY: true, columns: width }, env);

test("the whole layout", () => {
  expect(`\n${renderReport(buildSampleReport("orders"), createTty(80)).join("\n")}\n`).toMatchInlineSnapshot(`
    "
    4 replicas: queue orders needs 2
    ScaledObject shop/orders → Deployment/orders, min 0, max 20, 4 ready

      TRIGGER   ACTIVE         METRIC        TARGET    ASKS FOR
    ▸ orders    yes (15 > 0)   15 messages   10 each   2 (15 ÷ 10)
        queue orders, read 4s ago: consumers orders
      orders    ?              failing       10 each   ?
        queue orders, last attempt 4s ago
        error: orders
        to fix: orders

    Problem   orders
    To fix    orders
    Steps     4  orders
    Next      orders

                             ████████████████████████████████                max 40
    metric    ···············████████████████████████████████▆▆▆▆▆▆▆▆▆▆▆▆▆▆▆

                             ███████████████████████████████████████████████ max 4
    replicas  ···············███████████████████████████████████████████████
              2m ago                                                     now

    Recent    1m30s ago  0 → 4  orders

    Note      spec: orders

    orders
    "
  `);
});

test.each([40, 60, 80, 200])("no line passes %d columns", (width) => {
  const lines = renderReport(buildSampleReport("a rather long name of several more words"), createTty(width));
  expect(lines.filter((line) => line.length > width)).toEqual([]);
});

test("no field can carry an escape or a line of its own", () => {
  const lines = renderReport(buildSampleReport("a\u001b]0;b\u0007\r\n\u009b\u202e"), getTerminal({}, {}));
  expect(lines.join("")).not.toMatch(/[\p{Cc}\p{Cf}]/u);
});

test("colour needs a terminal, and no NO_COLOR", () => {
  const isColored = (terminal: ReturnType<typeof getTerminal>) =>
    renderReport(buildSampleReport("a"), terminal).join().includes("\u001b[");
  expect([createTty(80, { NO_COLOR: "" }), createTty(80), getTerminal({}, {})].map(isColored)).toEqual([
    true,
    false,
    false,
  ]);
});

test("a short peak survives in the chart, and a gap stays a gap", () => {
  const points: [number, number | null][] = [
    [0, 1],
    [10, 99],
    [11, 2],
    [50, null],
    [75, 3],
  ];
  expect(buildColumns(points, 100, 4)).toEqual([99, 2, null, 3]);
});
