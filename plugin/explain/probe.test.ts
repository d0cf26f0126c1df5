import { afterAll, beforeEach, expect, test } from "bun:test";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { resolveMetadata } from "../../engine/triggers/parse.ts";
import { probeTriggers } from "./probe.ts";

const directory = mkdtempSync(join(tmpdir(), "keda-ts-"));
const tokenFile = join(directory, "token");
writeFileSync(tokenFile, "CANARY");
const originalToken = process.env.VAULT_TOKEN;
process.env.VAULT_TOKEN = "CANARY";

let requests = [];
const server = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  async fetch(request) {
    requests.push(JSON.stringify([request.headers, await request.text()]));
    if (request.url.endsWith("/v1/absent")) return new Response("", { status: 404 });
    return Response.json({ auth: { client_token: "issued", lease_duration: 60 }, data: { key: "value" } });
  },
});
const address = server.url.origin;
const kube = {
  get: async (path) => (path.includes("/secrets/") ? { data: { key: btoa("CANARY") } } : { metadata: {} }),
  create: async (_path, { spec }) => ({ spec, status: { token: "CANARY", userInfo: { username: "user" } } }),
};

beforeEach(() => {
  requests = [];
});
afterAll(() => {
  if (originalToken === undefined) delete process.env.VAULT_TOKEN;
  else process.env.VAULT_TOKEN = originalToken;
  server.stop(true);
  rmSync(directory, { recursive: true });
});

async function probeWith(spec, allowIdentity, overrides) {
  const kind = "ClusterTriggerAuthentication";
  const metadata = { url: address, valueLocation: "auth.lease_duration", targetValue: "1", authMode: "apiKey" };
  const triggers = [{ type: "metrics-api", metadata, authenticationRef: { kind, name: "auth" }, ...overrides }];
  const object = { kind: "ScaledObject", metadata: { name: "app" }, spec: { scaleTargetRef: {}, triggers } };
  const files = [{ kind, metadata: { name: "auth" }, spec }];
  return (await probeTriggers(object, [], { kube, files, namespace: "shop", allowIdentity }))[0];
}

function buildVault(authentication, credential, secrets = [{ parameter: "apiKey", path: "kv", key: "key" }]) {
  return { hashiCorpVault: { address, authentication, credential, role: "role", mount: "kubernetes", secrets } };
}

test.each([
  ["VAULT_TOKEN", buildVault("token")],
  ["a local file", buildVault("kubernetes", { serviceAccount: tokenFile })],
  ["a requested token for Vault", buildVault("kubernetes", { serviceAccountName: "worker" })],
  ["a requested token", { boundServiceAccountToken: [{ parameter: "apiKey", serviceAccountName: "worker" }] }],
  ["a Secret of the controller's namespace", { secretTargetRef: [{ parameter: "apiKey", name: "a", key: "key" }] }],
])("--probe sends %s only with --allow-identity", async (_credential, spec) => {
  const { error } = await probeWith(spec, false);
  expect(requests).toEqual([]);
  expect(error).toContain("--allow-identity");
  expect(await probeWith(spec, true)).toMatchObject({ ok: true, value: 60 });
  expect(requests.join()).toContain("CANARY");
});

test("--probe fails when Vault lacks a parameter that selects the source", async () => {
  const spec = buildVault("token", { token: "inline" }, [{ parameter: "vhostName", path: "absent", key: "key" }]);
  const { error } = await probeWith(spec, false, { type: "rabbitmq", metadata: { host: address, queueName: "q" } });
  expect(error).toStartWith("vhostName is missing: Vault has no secret at absent");
});

test("an unresolved …FromEnv key is omitted from the metadata that a source receives", () => {
  const metadata = { plain: "a", setFromEnv: " SET ", passwordFromEnv: "UNSET" };
  expect(resolveMetadata({ metadata }, { env: { SET: "b" } })).toEqual({ plain: "a", setFromEnv: "b" });
});
