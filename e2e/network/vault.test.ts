import { describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { waitUntil } from "../harness/assertions/wait.ts";
import { createCa } from "../harness/pki.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";
import { startFakeServer } from "../servers/fakes/http-server.ts";
import { installVault } from "../servers/vault.ts";
import { RUNTIMES, runClient } from "./run-client.ts";

const ca = await createCa();
const [serverPair, client] = [await ca.issueServer(), await ca.issueClient("controller")];
const conda = await installVault();

async function callVault(address, path, body?, token = "") {
  const init = {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { "x-vault-token": token },
  };
  const response = await fetch(`${address}/v1/${path}`, { ...init, tls: { ca: ca.cert } });
  const text = await response.text();
  if (!response.ok) throw new Error(`Vault returned ${response.status} for ${path}: ${text}`);
  return JSON.parse(text || "{}");
}

async function startRaftNode(name) {
  const [api, cluster] = [`${LOOPBACK}:${await reservePort()}`, `${LOOPBACK}:${await reservePort()}`];
  const [directory, address] = [createScratchDir(name), `https://${api}`];
  const tls = { tls_cert_file: serverPair.certFile, tls_key_file: serverPair.keyFile };
  const config = {
    api_addr: address,
    cluster_addr: `https://${cluster}`,
    disable_mlock: true,
    // Autopilot would promote the standby to a voter, and a stall could then cause an election.
    storage: { raft: { path: directory, node_id: name, autopilot_reconcile_interval: "24h" } },
    listener: [{ tcp: { address: api, cluster_address: cluster, ...tls } }],
  };
  writeFileSync(join(directory, "config.json"), JSON.stringify(config));
  const server = startProcess(name, [conda.bin("vault"), "server", "-config=config.json"], {
    cwd: directory,
    env: { HOME: directory },
  });
  await server.waitForReady(() => callVault(address, "sys/seal-status"));
  return address;
}

const [active, standby] = await Promise.all([startRaftNode("vault-a"), startRaftNode("vault-b")]);
const { keys, root_token: token } = await callVault(active, "sys/init", { secret_shares: 1, secret_threshold: 1 });
await callVault(active, "sys/unseal", { key: keys[0] });
await waitUntil(() => callVault(active, "sys/mounts/kv", { type: "kv" }, token));
await callVault(active, "kv/app", { password: "secret" }, token);
await callVault(standby, "sys/storage/raft/join", { leader_api_addr: active, leader_ca_cert: ca.cert });
await callVault(standby, "sys/unseal", { key: keys[0] });
await waitUntil(async () => (await callVault(standby, "sys/leader")).leader_address === active);

// A standby redirects when it cannot forward a request. Raft cannot turn forwarding off, so this gateway requests that.
const standbyStatuses = [];
const gateway = await startFakeServer(async ({ method, url, body }) => {
  const init = { method, body: body || undefined, headers: { "x-vault-no-request-forwarding": "true" } };
  const { status, headers } = await fetch(standby + url.pathname, {
    ...init,
    redirect: "manual",
    tls: { ca: ca.cert },
  });
  standbyStatuses.push(status);
  return { status, headers: { location: headers.get("location") ?? "" } };
}, serverPair);

const buildResponse = () => ({
  body: { data: { password: "secret" }, auth: { client_token: "token", lease_duration: 60 } },
});
const SECRET = { value: "secret" };

function buildOperation(address, kind = "TriggerAuthentication", overrides = {}) {
  const secrets = [{ parameter: "password", path: "kv/app", key: "password" }];
  return {
    kind,
    spec: { hashiCorpVault: { address, authentication: "token", credential: { token }, secrets, ...overrides } },
  };
}

describe.each(RUNTIMES)("on %s", (runtime) => {
  test("a standby's redirect is followed with the token, but never from https to http", async () => {
    const plain = await startFakeServer(buildResponse);
    const downgrade = await startFakeServer(() => ({ status: 307, headers: { location: plain.url } }), serverPair);
    const operations = { standby: buildOperation(gateway.url), downgrade: buildOperation(downgrade.url) };
    expect(await runClient(runtime, { operations }, { VAULT_CAPATH: dirname(ca.certFile) })).toEqual({
      standby: SECRET,
      downgrade: expect.stringContaining("redirects from https to http"),
    });
    expect(standbyStatuses.splice(0)).toEqual([307, 307]);
    expect(plain.requests).toEqual([]);
  });

  test("only a ClusterTriggerAuthentication gets the controller's client certificate and token", async () => {
    const server = await startFakeServer(buildResponse, { ...serverPair, ca: ca.cert, requestCert: true });
    const operations = {
      cluster: buildOperation(server.url, "ClusterTriggerAuthentication"),
      namespaced: buildOperation(server.url),
      withoutToken: buildOperation(server.url, "TriggerAuthentication", { credential: undefined }),
    };
    const env = {
      VAULT_CACERT: ca.certFile,
      VAULT_CLIENT_CERT: client.certFile,
      VAULT_CLIENT_KEY: client.keyFile,
      VAULT_TOKEN: "CANARY",
      VAULT_NAMESPACE: "team",
    };
    expect(await runClient(runtime, { operations }, env)).toEqual({
      cluster: SECRET,
      namespaced: expect.stringContaining(server.url),
      withoutToken: expect.stringContaining("would send the controller's VAULT_TOKEN"),
    });
    expect(server.requests.map(({ headers }) => headers["x-vault-namespace"])).toEqual(["team", "team"]);
  });

  test("VAULT_SKIP_VERIFY and VAULT_TLS_SERVER_NAME change the verification", async () => {
    const server = await startFakeServer(buildResponse, await ca.issueServer(["vault.test"]));
    const readSecret = async (env) =>
      (await runClient(runtime, { operations: { read: buildOperation(server.url) } }, env)).read;
    expect(await readSecret({ VAULT_CACERT_BYTES: ca.cert })).toContain("another name");
    expect(await readSecret({ VAULT_CACERT_BYTES: ca.cert, VAULT_TLS_SERVER_NAME: "vault.test" })).toEqual(SECRET);
    expect(await readSecret({ VAULT_SKIP_VERIFY: "true" })).toEqual(SECRET);
  });
});
