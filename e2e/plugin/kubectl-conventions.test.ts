// The other commands, and the ways in which the plugin behaves like kubectl.
import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { delimiter, join } from "node:path";
import { parse, stringify } from "yaml";
import { waitUntil } from "../harness/assertions/wait.ts";
import { buildJobSpec, buildKedaObject, buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { getSharedRabbitMq, getTestEnvironment } from "../harness/environment.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProxy } from "../harness/proxy.ts";
import { expectCommandError, parseReport, waitForExplainOutput } from "./run-plugin.ts";
import { buildQueueTrigger, deployQueueWorker } from "./scenarios.ts";

const [env, rabbit] = await Promise.all([getTestEnvironment(), getSharedRabbitMq()]);
const { cluster } = env;
const [ns, other] = await Promise.all([env.createNamespace("team"), env.createNamespace("other")]);
const fixture = { ns, rabbit };
await Promise.all([
  deployQueueWorker(fixture, "mail", 20),
  deployQueueWorker({ ns: other, rabbit }, "payroll", 0),
  rabbit.declare("empty"),
]);
await ns.apply(
  buildKedaObject(
    "ScaledJob",
    "nightly",
    { jobTargetRef: buildJobSpec("nightly"), triggers: [buildQueueTrigger(fixture, "empty")] },
    { labels: { tier: "batch" } },
  ),
);
await Promise.all([
  ns.waitForReplicas("mail", 2),
  ns.waitForCondition("mail", "Active"),
  ns.waitForCondition("nightly", "Active", "False", "ScaledJob"),
]);

const runPlugin = (...args: string[]) => ns.kubectl(["keda", ...args]);
const LIST_MAIL = ["keda", "get", "mail", "-o", "name"];
const MAIL = { code: 0, stdout: "scaledobject/mail\n", stderr: "" };

function writeFile(name: string, text: string): string {
  const path = join(createScratchDir("config"), name);
  writeFileSync(path, text, { mode: 0o700 });
  return path;
}

function writeKubeconfig(change: (config: any) => void): string {
  const config = parse(readFileSync(cluster.writeKubeconfig({ namespace: ns.name }), "utf8"));
  change(config);
  return writeFile("kubeconfig", stringify(config));
}

/** A ServiceAccount that may read in `ns` alone. */
async function createAccount(name: string, canExplain: boolean): Promise<string> {
  const apiVersion = "rbac.authorization.k8s.io/v1";
  const read = { apiGroups: ["keda.sh", "apps"], resources: ["*"], verbs: ["get", "list"] };
  const explainRule = { apiGroups: ["keda-ts.dev"], resources: ["explanations"], verbs: ["create", "watch", "delete"] };
  const subjects = [{ kind: "ServiceAccount", name, namespace: ns.name }];
  await ns.apply(
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name } },
    { apiVersion, kind: "Role", metadata: { name }, rules: canExplain ? [read, explainRule] : [read] },
    {
      apiVersion,
      kind: "RoleBinding",
      metadata: { name },
      subjects,
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name },
    },
  );
  return cluster.createServiceAccountToken(ns.name, name);
}

test.concurrent("get gives a line and a reason for each object", async () => {
  const [head, ...rows] = (await runPlugin("get")).stdout.trimEnd().split("\n");
  expect(head).toMatch(/^NAME +REPLICAS +DESIRED +READY +METRIC +STATE +REASON$/);
  expect(rows).toEqual([
    expect.stringMatching(/^mail +2 +2 +\d +\d+ +Active +queue mail/),
    expect.stringMatching(/^scaledjob\/nightly +0 +0 +- +0 +Idle +\w/),
  ]);
  expect((await runPlugin("get", "-l", "tier=batch", "-o", "name")).stdout).toBe("scaledjob/nightly\n");
  expect((await runPlugin("get", "so", "-o", "wide")).stdout).toMatch(
    /\nmail +2 +2 +\d +\d+ +0-100 +Deployment\/mail +rabbitmq +Active.*\n$/,
  );
  const { items } = JSON.parse((await runPlugin("get", "-A", "-o", "json")).stdout);
  expect(items).toContainEqual(expect.objectContaining({ namespace: other.name, name: "payroll", currentReplicas: 0 }));
  expect(await runPlugin("get", "-l", "tier=none")).toMatchObject({
    code: 0,
    stdout: "",
    stderr: expect.stringMatching(/^No /),
  });
});

test.concurrent("pause and resume", async () => {
  const own = await env.createNamespace("pause");
  await deployQueueWorker({ ns: own, rabbit }, "held", 30);
  await own.waitForReplicas("held", 3);
  expect((await own.kubectl(["keda", "pause", "held", "--replicas", "1"])).stdout).toBe(
    "scaledobject/held paused at 1 replica\n",
  );
  await own.waitForReplicas("held", 1);
  await waitForExplainOutput(own, "held", /^1 replica: paused at this count\n/);
  expect((await own.kubectl(["keda", "resume", "held"])).stdout).toBe("scaledobject/held resumed\n");
  await own.waitForReplicas("held", 3);
  expectCommandError(await runPlugin("pause", "nightly", "--replicas", "1"), "has no replicas to set");
});

test.concurrent("doctor passes a sound installation, and names an object that is not scaled", async () => {
  const valid = await runPlugin("doctor", "-o", "json");
  const results = JSON.parse(valid.stdout).checks.map(({ area, result }: any) => `${area} ${result}`);
  expect(results).toEqual(["CRDs ok", "controller ok", "KEDA ok", "webhook ok", "certificate ok", "objects ok"]);
  expect(valid.code).toBe(0);

  const own = await env.createNamespace("doctor");
  await own.apply(
    buildWorkload("lost"),
    buildScaledObject("lost", { triggers: [buildQueueTrigger(fixture, "nowhere")] }),
  );
  await own.waitForCondition("lost", "Ready", "False");
  const { stdout, code } = await own.kubectl(["keda", "doctor"]);
  expect(stdout.replace(/\s+/g, " ")).toMatch(/error objects scaledobject\/lost in \S+ .*no such queue: nowhere/);
  expect(code).toBe(1);
});

test.concurrent("version and completion", async () => {
  expect((await runPlugin("version")).stdout).toMatch(/^plugin: +[\d.]+\ncontroller: +keda-ts.*\nkubernetes: +v1\./);
  const getCompletions = async (...args: string[]) => (await cluster.kubectl(["keda", "__complete", ...args])).stdout;
  // Completion offers no names if the API server takes 2 s.
  await waitUntil(async () => expect(await getCompletions("explain", "-n", ns.name, "m")).toBe("mail\n:4\n"));
  expect(await getCompletions("ex")).toMatch(/^explain\t.*\n:4\n$/);
});

test.concurrent("a user of one namespace explains there, and learns nothing of another", async () => {
  const kubeconfig = cluster.writeKubeconfig({ token: await createAccount("tenant", true), namespace: ns.name });
  const runWithKubeconfig = (...args: string[]) => cluster.kubectl(["keda", ...args], { kubeconfig });
  await waitUntil(async () =>
    expect(parseReport(await runWithKubeconfig("explain", "mail", "-o", "json")).source).toBe("controller"),
  );
  const [real, invalid, doctor] = await Promise.all([
    runWithKubeconfig("explain", "payroll", "-n", other.name),
    runWithKubeconfig("explain", "payrol", "-n", other.name),
    runWithKubeconfig("doctor"),
  ]);
  expectCommandError(real, "is forbidden");
  expect(invalid.stderr).toBe(real.stderr.replace("payroll", "payrol"));
  expect(doctor.stdout).toContain(`no problems in 2 of 2 objects in namespace ${ns.name}`);
});

test.concurrent("--as a user who may only read gives status, and says what is lacking", async () => {
  await createAccount("reader", false);
  const as = `system:serviceaccount:${ns.name}:reader`;
  const report = await waitUntil(async () => parseReport(await runPlugin("explain", "mail", "--as", as, "-o", "json")));
  expect(report).toMatchObject({ source: "status", currentReplicas: 2, triggers: [{ isActive: true, metric: null }] });
  expect(report.sourceNotes.join()).toContain("explanations.keda-ts.dev");
});

test.concurrent("a KUBECONFIG list, and --context", async () => {
  const first = writeFile(
    "first",
    stringify({ "current-context": "none", contexts: [{ name: "none", context: { cluster: "gone" } }] }),
  );
  const second = writeKubeconfig((config) => Object.assign(config.contexts[0], { name: "work" }));
  const kubeconfig = [first, second].join(delimiter);
  expect(await cluster.kubectl([...LIST_MAIL, "--context", "work"], { kubeconfig })).toEqual(MAIL);
  expectCommandError(await cluster.kubectl(LIST_MAIL, { kubeconfig }), 'context "none" names cluster "gone"');
});

test.concurrent("an exec credential plugin", async () => {
  const apiVersion = "client.authentication.k8s.io/v1";
  const credential = { apiVersion, kind: "ExecCredential", status: { token: await createAccount("exec", false) } };
  const withExecPlugin = (script: string) =>
    writeKubeconfig((config) => {
      config.users[0].user = { exec: { apiVersion, command: writeFile("login", `#!/bin/sh\n${script}\n`) } };
    });
  const kubeconfig = withExecPlugin(`echo '${JSON.stringify(credential)}'`);
  await waitUntil(async () => expect(await cluster.kubectl(LIST_MAIL, { kubeconfig })).toEqual(MAIL));
  expect(await cluster.kubectl(LIST_MAIL, { kubeconfig: withExecPlugin("echo expired >&2; exit 1") })).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(/^expired\nerror: [^\n]+ failed: exit code 1\n$/),
  });
});

test.concurrent.each(["bun", "deno"] as const)("proxy-url, on %s", async (runtime) => {
  let tunnels = 0;
  const proxy = createServer().on("connect", (_, client) => {
    tunnels++;
    const server = connect(cluster.port, LOOPBACK, () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    client
      .on("error", () => {})
      .pipe(server.on("error", () => {}))
      .pipe(client);
  });
  await new Promise<void>((resolve) => proxy.listen(0, LOOPBACK, resolve).unref());
  const kubeconfig = writeKubeconfig((config) => {
    config.clusters[0].cluster["proxy-url"] = `http://${LOOPBACK}:${(proxy.address() as AddressInfo).port}`;
  });
  const result = await cluster.kubectl(["keda", "explain", "mail", "-o", "json"], { kubeconfig, runtime });
  expect(parseReport(result).source).toBe("controller");
  expect(tunnels).toBeGreaterThan(0);
});

test.concurrent("a cluster that is not there, or does not answer", async () => {
  const closed = cluster.writeKubeconfig({ server: `https://${LOOPBACK}:${await reservePort()}` });
  expectCommandError(
    await cluster.kubectl(["keda", "explain", "mail", "--kubeconfig", closed]),
    "refused the connection",
  );
  const proxy = await startProxy(cluster.port);
  proxy.hang();
  const kubeconfig = cluster.writeKubeconfig({ server: proxy.route(cluster.server) });
  expectCommandError(
    await cluster.kubectl(["keda", "get", "--request-timeout", "1s"], { kubeconfig }),
    "did not respond within 1s",
  );
});

test.concurrent("a wrong name or flag gets the nearest", async () => {
  expectCommandError(await runPlugin("explain", "mial"), "did you mean mail?");
  expectCommandError(await runPlugin("explain", "mail", "--wacth"), "did you mean --watch?");
});

test("with the controller down, explain, get and doctor say so", async () => {
  await env.kedaTs.stop();
  try {
    const [explained, listed, doctor] = await Promise.all([
      runPlugin("explain", "mail"),
      runPlugin("get", "mail"),
      runPlugin("doctor"),
    ]);
    expect(explained.stdout).toStartWith("2 replicas: the controller is not running, so nothing scales this\n");
    expect(listed.stdout).toMatch(/mail +2 +\? +\d +\? +Unknown +the controller is not running/);
    expect(doctor.stdout).toMatch(/error +controller +nothing holds Lease/);
    expect(doctor.code).toBe(1);
    expect(await ns.list("Explanation")).toEqual([]);
  } finally {
    env.kedaTs = await env.kedaTs.restart();
  }
});
