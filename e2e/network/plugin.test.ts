// The plugin's connection to the API server: proxies and exec credential plugins.
import { describe, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { KubeClient } from "../../engine/kube/client.ts";
import { loadKubeConfig } from "../../engine/kube/kubeconfig.ts";
import { createCa } from "../harness/pki.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { runCommand } from "../harness/process/process.ts";
import { getProgramCommand, runtimeEnv } from "../harness/process/programs.ts";
import { startFakeServer } from "../servers/fakes/http-server.ts";
import { PROXY_LOGIN, startHttpProxy } from "./forward-proxy.ts";
import { RUNTIMES, WITHOUT_PROXY } from "./run-client.ts";

const apiVersion = "client.authentication.k8s.io/v1";
const ca = await createCa();
const [serverPair, client] = [await ca.issueServer(["cluster.test", "127.0.0.1"]), await ca.issueClient("alice")];
const EMPTY_LIST = { body: { metadata: { resourceVersion: "1" }, items: [] } };
const printCredential = (status) =>
  `cat <<'END'\n${JSON.stringify({ apiVersion, kind: "ExecCredential", status })}\nEND`;

function writeKubeconfig(server, script, { exec = {}, user = {}, cluster = {} } = {}) {
  const directory = createScratchDir("kubeconfig");
  writeFileSync(join(directory, "login"), `#!/bin/sh\ncd ${directory}\n${script}\n`, { mode: 0o755 });
  const config = {
    "current-context": "work",
    contexts: [{ name: "work", context: { cluster: "work", user: "work" } }],
    clusters: [{ name: "work", cluster: { server, "certificate-authority": ca.certFile, ...cluster } }],
    users: [
      {
        name: "work",
        user: { exec: { apiVersion, command: "./login", interactiveMode: "IfAvailable", ...exec }, ...user },
      },
    ],
  };
  const kubeconfig = join(directory, "config");
  writeFileSync(kubeconfig, JSON.stringify(config));
  return { kubeconfig, readOutput: (name) => readFileSync(join(directory, name), "utf8") };
}

describe.each(RUNTIMES)("on %s", (runtime) => {
  const buildCommand = async (kubeconfig) => [
    ...(await getProgramCommand("kubectl-keda", runtime)),
    "get",
    "--kubeconfig",
    kubeconfig,
  ];
  const runGet = async ({ kubeconfig }, env = {}, flags = []) =>
    runCommand([...(await buildCommand(kubeconfig)), ...flags], { env: { ...runtimeEnv, ...WITHOUT_PROXY, ...env } });

  test("HTTPS_PROXY carries the requests, with a credential plugin's client certificate", async () => {
    const server = await startFakeServer(() => EMPTY_LIST, { ...serverPair, ca: ca.cert, requestCert: true });
    const proxy = await startHttpProxy({ "cluster.test:6443": server.port });
    const files = writeKubeconfig(
      "https://cluster.test:6443",
      printCredential({ clientCertificateData: client.cert, clientKeyData: client.key }),
    );
    expect(await runGet(files, { https_proxy: `http://${PROXY_LOGIN}@${proxy.address}` })).toMatchObject({ code: 0 });
    expect(new Set(proxy.targets)).toEqual(new Set(["cluster.test:6443"]));
    const { stderr } = await runGet(files, { HTTPS_PROXY: `http://egress:CANARY@${proxy.address}` });
    expect(stderr).toContain(`the proxy http://${proxy.address} requires valid credentials`);
    expect(stderr).not.toContain("CANARY");
  });

  test("a credential plugin runs once, prompts, outlasts the request timeout and gets the cluster", async () => {
    const server = await startFakeServer(() => EMPTY_LIST, serverPair);
    const script = `echo "enter code 1234" >&2; echo "$KUBERNETES_EXEC_INFO" >>info; sleep 9\n${printCredential({ token: "token" })}`;
    const files = writeKubeconfig(server.url, script, {
      exec: { provideClusterInfo: true },
      user: { as: "bob", "as-groups": ["dev", "ops"] },
      cluster: { extensions: [{ name: "client.authentication.k8s.io/exec", extension: { audience: "work" } }] },
    });
    expect(await runGet(files, {}, ["--request-timeout=8s"])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("enter code 1234"),
    });
    expect(JSON.parse(files.readOutput("info")).spec).toEqual({
      interactive: false,
      cluster: { server: server.url, "certificate-authority-data": btoa(ca.cert), config: { audience: "work" } },
    });
    expect(server.requests[0].headers).toMatchObject({
      authorization: "Bearer token",
      "impersonate-user": "bob",
      "impersonate-group": "dev, ops",
    });
  });

  test("a credential plugin reads the terminal", async () => {
    const server = await startFakeServer(() => EMPTY_LIST, serverPair);
    const script = `read code; echo "$code" >code\n${printCredential({ token: "token" })}`;
    const files = writeKubeconfig(server.url, script, { exec: { interactiveMode: "Always" } });
    const env = { ...process.env, ...runtimeEnv };
    const child = Bun.spawn(await buildCommand(files.kubeconfig), { env, terminal: { data() {} } });
    child.terminal.write("1234\n");
    expect([await child.exited, files.readOutput("code")]).toEqual([0, "1234\n"]);
    expect((await runGet(files)).stderr).toContain("standard input is not a terminal");
  });

  test("a missing credential plugin shows its installHint", async () => {
    const server = await startFakeServer(() => EMPTY_LIST, serverPair);
    const files = writeKubeconfig(server.url, "", {
      exec: { command: "./absent", installHint: "install the login tool" },
    });
    expect(await runGet(files)).toMatchObject({ code: 2, stderr: expect.stringContaining("install the login tool") });
  });
});

test("a 401 discards the credential plugin's token", async () => {
  const server = await startFakeServer(() => (server.requests.length === 2 ? { status: 401 } : EMPTY_LIST), serverPair);
  const files = writeKubeconfig(server.url, `echo run >>runs\n${printCredential({ token: "token" })}`);
  const kube = new KubeClient(loadKubeConfig(files));
  await kube.get("/api");
  await expect(kube.get("/api")).rejects.toMatchObject({ status: 401 });
  expect(files.readOutput("runs")).toBe("run\n");
  await kube.get("/api");
  expect(files.readOutput("runs")).toBe("run\nrun\n");
});
