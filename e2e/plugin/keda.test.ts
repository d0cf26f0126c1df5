// The plugin on a cluster that runs KEDA, from the responses that record-keda.ts saved there.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { runKubectl } from "../harness/cluster/kubectl.ts";
import { expectGolden, getReasoning, normalizeOutput } from "./golden.ts";
import { RECORDING_FILE, type RecordedExchange, replayResponse, serveApi } from "./recording.ts";
import { expectCommandError, parseReport } from "./run-plugin.ts";
import { buildRetargetedObject } from "./scenarios.ts";

// keda-ts has every type of the recorded KEDA, so one is renamed to a later type that keda-ts lacks.
const recording = JSON.parse(readFileSync(RECORDING_FILE, "utf8").replaceAll("kubernetes-resource", "gcp-spanner"));

/** `change` may put another response in the place of a recorded one. */
async function runOnKeda(
  args: string[],
  change?: (path: string, recorded: any) => RecordedExchange | undefined,
  input?: object,
) {
  const requests: string[] = [];
  const kubeconfig = await serveApi((method, path) => {
    requests.push(`${method} ${path}`);
    const recorded = replayResponse(recording, method, path);
    return change?.(path, recorded.body) ?? recorded;
  });
  return { ...(await runKubectl(["keda", ...args], { kubeconfig, input, env: { TZ: "UTC" } })), requests };
}

const rejectPaths = (pattern: RegExp, status: number) => (path: string) =>
  pattern.test(path) ? { status, body: { message: "refused" } } : undefined;

test.concurrent.each(["quiet", "typo", "keyless", "cooling", "settling", "capped", "formula", "foreign", "batch"])(
  "explain %s",
  async (name) => {
    const { stdout, stderr } = await runOnKeda(["explain", name]);
    expect(stderr).toBe("");
    expectGolden(`keda-${name}`, getReasoning(stdout));
  },
);

test.concurrent("a failing metric is not asked for, since KEDA would count that toward its fallback", async () => {
  const result = await runOnKeda(["explain", "fallback", "-o", "json"]);
  const report = parseReport(result);
  expect(report).toMatchObject({
    source: "keda",
    currentReplicas: 2,
    triggers: [{ metric: null, desiredReplicas: 2 }],
  });
  expect(report.reason).toStartWith("on its fallback, as 404 Not Found");
  expect(result.requests.filter((request) => request.includes("external.metrics"))).toEqual([]);
});

test.concurrent("history comes from the events of KEDA and of the HPA", async () => {
  const { history } = parseReport(await runOnKeda(["explain", "capped", "-o", "json"]));
  expect(history.map(({ from, to }) => [from, to])).toEqual([
    [0, 1],
    [1, 3],
  ]);
});

test.concurrent("a what-if takes the HPA's target for a trigger type that keda-ts lacks", async () => {
  const report = parseReport(await runOnKeda(["explain", "foreign", "--set", "0=40", "-o", "json"]));
  expect(report).toMatchObject({ source: "what-if", currentReplicas: 2, desiredReplicas: 10 });
});

test.concurrent.each([403, 503])(
  "with the metrics API answering %d, status still says what holds it",
  async (status) => {
    const report = parseReport(
      await runOnKeda(["explain", "capped", "-o", "json"], rejectPaths(/external\.metrics/, status)),
    );
    expect(report).toMatchObject({ source: "status", currentReplicas: 3, reason: "held at maxReplicaCount" });
  },
);

test.concurrent("a user who may not read Secrets gets KEDA's own message", async () => {
  const report = parseReport(await runOnKeda(["explain", "keyless", "-o", "json"], rejectPaths(/secrets/, 403)));
  expect(report.reason).toStartWith('missing required parameter "host"');
});

test.concurrent("a lapsed Lease shows that KEDA's operator is down", async () => {
  const renewTime = new Date(Date.now() - 3_600_000).toISOString();
  const { stdout } = await runOnKeda(["explain", "capped"], (path, body) => {
    if (!path.includes("operator.keda.sh")) return undefined;
    body.items[0].spec.renewTime = renewTime;
    return { status: 200, body };
  });
  expect(stdout).toMatch(/^3 replicas: KEDA's operator is down: it last renewed its Lease 1h\w* ago\n/);
});

test.concurrent.each([
  ["get", ["get"]],
  ["doctor", ["doctor"]],
  ["problems", ["get", "--problems"]],
  ["top", ["top"]],
  ["history", ["history", "capped"]],
  ["history-failure", ["history", "typo"]],
])("%s", async (name, args) => {
  const { stdout, stderr } = await runOnKeda(args, rejectPaths(/cloudeventsources/, 404));
  expect(stderr).toBe("");
  expectGolden(`keda-${name}`, normalizeOutput(stdout));
});

test.concurrent("doctor names the CloudEventSources that are invalid or cannot deliver", async () => {
  const spec = { destination: { http: { uri: "http://127.0.0.1/events" } } };
  const conditions = [{ type: "Active", status: "False", message: "no route" }];
  const items = [
    { metadata: { name: "working", namespace: "shop" }, spec },
    { metadata: { name: "failing", namespace: "shop" }, spec, status: { conditions } },
    { metadata: { name: "invalid", namespace: "shop" }, spec: { destination: {} } },
  ];
  const { stdout } = await runOnKeda(["doctor", "-o", "json"], (path) =>
    path.includes("cloudeventsources")
      ? { status: 200, body: { metadata: {}, items: path.includes("/cluster") ? [] : items } }
      : undefined,
  );
  expect(JSON.parse(stdout).checks.filter(({ message }) => message.includes("cloudeventsource"))).toMatchObject([
    { result: "error", message: "cloudeventsource/failing in shop cannot send events: no route" },
    { result: "warning", message: expect.stringContaining("cloudeventsource/invalid in shop: spec.destination") },
  ]);
});

test.concurrent("history fails for a user who may not list Events", async () => {
  expectCommandError(await runOnKeda(["history", "capped"], rejectPaths(/events/, 403)), "refused");
});

test.concurrent("diff takes its values from KEDA's external metrics", async () => {
  const stored = recording["GET /apis/keda.sh/v1alpha1/namespaces/shop/scaledobjects/capped"].body;
  const { stdout, code } = await runOnKeda(["diff", "-f", "-"], undefined, buildRetargetedObject(stored, "250"));
  expectGolden("keda-diff", stdout);
  expect(code).toBe(1);
});

test.concurrent("a cluster with no CRDs gets one line", async () => {
  expectCommandError(
    await runOnKeda(["explain", "quiet"], rejectPaths(/keda\.sh/, 404)),
    "neither keda-ts nor KEDA is installed",
  );
});
