import { expect, test } from "bun:test";
import { X509Certificate } from "node:crypto";
import { rootCertificates } from "node:tls";
import { validateSpec } from "../../engine/admission/validate.ts";
import { checkEventSources } from "./event-sources.ts";
import { checkCrds, checkLeaders } from "./installation.ts";
import { checkObjects } from "./objects.ts";
import { checkCertificate } from "./webhook.ts";

const buildLease = (name: string, isLive: boolean) => ({ namespace: "keda", lease: name, holder: "pod", isLive });

test.each<[string, any[], any[], string[]]>([
  ["keda-ts alone", [buildLease("keda-ts", true)], [buildLease("keda", false)], ["controller ok", "KEDA ok"]],
  ["both", [buildLease("keda-ts", true)], [buildLease("keda", true)], ["controller ok", "KEDA warning"]],
  [
    "an observer beside KEDA",
    [buildLease("keda-ts-observer", true)],
    [buildLease("keda", true)],
    ["controller ok", "KEDA ok"],
  ],
  [
    "a sharded observer beside KEDA",
    [buildLease("keda-ts-observer-a", true)],
    [buildLease("keda", true)],
    ["controller ok", "KEDA ok"],
  ],
  ["an observer alone", [buildLease("keda-ts-observer", true)], [], ["controller ok", "controller error"]],
  [
    "one shard down",
    [buildLease("keda-ts-a", true), buildLease("keda-ts-b", false)],
    [],
    ["controller ok", "controller error", "KEDA ok"],
  ],
  ["KEDA down", [], [buildLease("keda", false)], ["KEDA error"]],
  ["neither", [], [], ["controller error"]],
])("leaders: %s", (_, kedaTs, keda, results) => {
  expect(checkLeaders({ kedaTs, keda }, false, 0).map(({ area, result }) => `${area} ${result}`)).toEqual(results);
});

test("a missing CRD is named", () => {
  const served = ["ScaledObject", "TriggerAuthentication", "ClusterTriggerAuthentication"];
  expect(checkCrds(served, undefined)).toMatchObject({ result: "error", message: "not installed: ScaledJob" });
});

test("a certificate that is valid, expiring, expired or absent", () => {
  const pem = rootCertificates[0]!;
  const end = Date.parse(new X509Certificate(pem).validTo);
  const getResult = (caBundle: string, daysLeft: number) =>
    checkCertificate(
      [{ metadata: { name: "a" }, webhooks: [{ clientConfig: { caBundle } }] }],
      end - daysLeft * 86_400_000,
    ).result;
  expect([getResult(btoa(pem), 90), getResult(btoa(pem), 2), getResult(btoa(pem), -1), getResult("", 90)]).toEqual([
    "ok",
    "warning",
    "error",
    "error",
  ]);
});

test("a trigger that only KEDA supports blocks migration, and is listed once", () => {
  const object: any = {
    kind: "ScaledObject",
    metadata: { name: "web", namespace: "shop", finalizers: ["finalizer.keda.sh"] },
    spec: { scaleTargetRef: { name: "web" }, triggers: [{ type: "gcp-spanner", metadata: {} }] },
    status: { hpaName: "keda-hpa-web" },
  };
  const linted: any[] = validateSpec(object, { mode: "direct" }).map((finding) => {
    return { ...finding, kind: "ScaledObject", ...object.metadata, message: "reworded" };
  });
  const [check, ...rest] = checkObjects([object], linted, "in the cluster", 0);
  expect(rest).toEqual([]);
  expect(check.message).toContain("could not move to keda-ts: spec.triggers[0]");
  expect(check.message).not.toContain("reworded");
});

test.each([
  ["a working one", "True", [], []],
  ["one that has sent nothing", "Unknown", [{ severity: "warning", rule: "unused-setting" }], []],
  ["a failed delivery", "False", [], ["cloudeventsource/audit in shop cannot send events: http://***@sink is down"]],
  [
    "an invalid one",
    "False",
    [{ severity: "error" }],
    ["keda-ts cannot use cloudeventsource/audit in shop: spec: cause"],
  ],
  [
    "a missing TriggerAuthentication",
    "True",
    [{ severity: "warning", rule: "authentication-missing" }],
    ["keda-ts cannot use cloudeventsource/audit in shop: spec: cause"],
  ],
  ["an error in another namespace", "True", [{ severity: "error", namespace: "other" }], []],
])("CloudEventSources: %s", (_, status, findings, expected) => {
  const metadata = { name: "audit", namespace: "shop" };
  const conditions = [{ type: "Active", status, message: "http://user:password@sink is down" }];
  const source: any = { kind: "CloudEventSource", metadata, status: { conditions } };
  const linted: any[] = findings.map((item) => ({
    kind: source.kind,
    ...metadata,
    path: "spec",
    message: "cause",
    ...item,
  }));
  expect(checkEventSources([source], linted, false).map(({ result, message }) => `${result}: ${message}`)).toEqual(
    expected.map((message) => `error: ${message}`),
  );
});

test("the lint-ignore annotation does not hide an error that stops scaling", () => {
  const object: any = {
    kind: "ScaledObject",
    metadata: { name: "web", namespace: "shop", annotations: { "keda-ts.dev/lint-ignore": "trigger-type" } },
    spec: { scaleTargetRef: { name: "web" }, triggers: [{ type: "rabitmq", metadata: {} }] },
  };
  expect(checkObjects([object], [], "in the cluster", 0)).toMatchObject([{ result: "error" }]);
});
