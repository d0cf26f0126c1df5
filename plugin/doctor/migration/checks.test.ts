import { expect, test } from "bun:test";
import { StaticClusterView } from "../../lint/listed-view.ts";
import { checkGitOpsPruning } from "./crds.ts";
import { findWindowDifference } from "./cron.ts";
import { checkKedaLease } from "./keda-installation.ts";
import { checkObject } from "./objects.ts";
import { buildChartValues } from "./values.ts";

test.each([
  ["0 8 * * *", "0 12,18 * * *", "KEDA"],
  ["0 8 * * *", "* 18 * * *", "KEDA"],
  ["0 8 * * 1", "0 18 * * 1-5", "KEDA"],
  ["0 8 * * *", "0 18 * * 1-5", "keda-ts"],
  ["0 8 * * 1-5", "0 18 * * 5", "keda-ts"],
  ["0 6,12 * * *", "0 20 * * *", "keda-ts"],
  ["0 8 1 * *", "0 8 31 * *", "keda-ts"],
  ["0 8 * * 1-5", "0 18 * * 1-5", undefined],
  ["0 22 * * *", "0 6 * * *", undefined],
])("the window from %s until %s is open only on %s", (start, end, expected) => {
  const window: any = { start: { fields: start }, end: { fields: end }, timezone: "Europe/Berlin" };
  expect(findWindowDifference(window, Date.UTC(2027, 0, 7))?.openOn).toBe(expected as any);
});

const argoCd = { "argocd.argoproj.io/tracking-id": "keda" };
const flux = { "kustomize.toolkit.fluxcd.io/name": "keda" };

test.each([
  [{}, 0],
  [{ annotations: argoCd }, 1],
  [{ managedFields: [{ manager: "argocd-controller" }] }, 1],
  [{ annotations: { ...argoCd, "argocd.argoproj.io/sync-options": "Prune=false" } }, 1],
  [{ annotations: { ...argoCd, "argocd.argoproj.io/sync-options": "Delete=false, Prune=false" } }, 0],
  [{ labels: flux }, 1],
  [{ labels: flux, annotations: { "kustomize.toolkit.fluxcd.io/prune": "disabled" } }, 0],
])("a CRD with %j has %d blockers", (metadata, count) => {
  expect(checkGitOpsPruning([{ metadata: { name: "scaledobjects.keda.sh", ...metadata } }])).toHaveLength(count);
});

test.each([
  [["--leader-elect"], 0],
  [["--leader-elect=false"], 1],
  [[], 1],
  [["--leader-elect", "--leader-election-id=operator-a.keda.sh"], 1],
])("KEDA's arguments %j give %d blockers", (args, count) => {
  expect(checkKedaLease({ container: { args } } as any)).toHaveLength(count);
});

test("Knative selects HPA mode, unless another namespace must stay on KEDA", () => {
  const requirements: any = [{ type: "hpaMode", objectNamespace: "web" }];
  const knative: any = { severity: "blocker", namespace: "web", chartValue: "mode" };
  const unsupported: any = { severity: "blocker", namespace: "logs" };
  expect(buildChartValues(requirements, [knative], undefined, true)).toEqual({ mode: "hpa" });
  expect(buildChartValues(requirements, [knative, unsupported], undefined, true)).toEqual({
    kedaNamespaces: ["logs", "web"],
  });
});

test.each([{ start: "every morning" }, { timezone: "Mars/Olympus" }])(
  "a cron trigger with %j is a blocker",
  async (invalid) => {
    const metadata = { start: "0 8 * * *", end: "0 18 * * *", timezone: "UTC", desiredReplicas: "2", ...invalid };
    const object: any = {
      kind: "ScaledObject",
      metadata: { name: "web", namespace: "shop" },
      spec: { scaleTargetRef: { name: "web" }, triggers: [{ type: "cron", metadata }] },
    };
    const view = new StaticClusterView([object], "direct", true, () => ({}), "keda-ts");
    expect(await checkObject(undefined as any, object, view)).toMatchObject([
      { severity: "blocker", rule: "trigger-parameter" },
    ]);
  },
);
