import { afterAll, expect, test } from "bun:test";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { loadKubeConfig } from "./kubeconfig.ts";

const dir = mkdtempSync(join(tmpdir(), "kubeconfig-"));
afterAll(() => rmSync(dir, { recursive: true }));

function writeFile(name: string, text: string): string {
  writeFileSync(join(dir, name), text);
  return join(dir, name);
}

const buildConfig = (port: number) => `current-context: work
contexts: [{name: work, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:${port}", certificate-authority: ca.crt}}]
`;

test("in a list the first file wins, a missing one is skipped, and paths count from the file", () => {
  const KUBECONFIG = [
    join(dir, "absent"),
    writeFile("empty", ""),
    writeFile("a", buildConfig(1)),
    writeFile("b", buildConfig(2)),
  ].join(delimiter);
  const cluster = loadKubeConfig({}, { KUBECONFIG }).getCurrentCluster();
  expect(cluster).toMatchObject({ server: "https://127.0.0.1:1", caFile: join(dir, "ca.crt") });
});

test("with no file it does not guess a server", () => {
  expect(() => loadKubeConfig({}, { HOME: dir })).toThrow("no cluster is configured");
});

test("a wrong context gets the nearest", () => {
  expect(() => loadKubeConfig({ kubeconfig: writeFile("a", buildConfig(1)), context: "wrok" })).toThrow(
    "did you mean work?",
  );
});

test("a broken file is not quoted", () => {
  const loadBrokenConfig = () =>
    loadKubeConfig({ kubeconfig: writeFile("broken", "users: [{user: {token: hunter2}\n") });
  expect(loadBrokenConfig).toThrow("cannot read the kubeconfig");
  expect(loadBrokenConfig).not.toThrow("hunter2");
});

function loadUser(user: object) {
  const config = {
    "current-context": "work",
    contexts: [{ name: "work", context: { cluster: "c", user: "u" } }],
    clusters: [{ name: "c", cluster: { server: "https://127.0.0.1:1/", "tls-server-name": "api.test" } }],
    users: [{ name: "u", user }],
  };
  return loadKubeConfig({ kubeconfig: writeFile("user", JSON.stringify(config)) });
}

test("a token file is read again after it rotates", async () => {
  const config = loadUser({ token: "inline", tokenFile: writeFile("token", "first\n") });
  expect((await config.loadRequestOptions()).headers).toEqual({ Authorization: "Bearer first" });
  writeFile("token", "second");
  expect((await config.loadRequestOptions()).headers).toEqual({ Authorization: "Bearer second" });
});

test("certificates, a password and impersonation become request options", async () => {
  const certificate = { "client-certificate-data": btoa("CERT"), "client-key": writeFile("key", "KEY") };
  const config = loadUser({ ...certificate, username: "app", password: "p", as: "admin", "as-groups": ["ops"] });
  expect(await config.loadRequestOptions()).toEqual({
    cert: "CERT",
    key: "KEY",
    auth: "app:p",
    servername: "api.test",
    headers: { "Impersonate-User": "admin", "Impersonate-Group": ["ops"] },
  });
});

test("the oidc auth-provider sends its unexpired id-token", async () => {
  const claims = [{ alg: "none" }, { exp: Math.ceil(Date.now() / 1000) + 3600 }];
  const idToken = `${claims.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".")}.`;
  const config = loadUser({ "auth-provider": { name: "oidc", config: { "id-token": idToken } } });
  expect((await config.loadRequestOptions()).headers).toEqual({ Authorization: `Bearer ${idToken}` });
});

test("in a pod it uses the service account", () => {
  const config = loadKubeConfig({}, { HOME: dir, KUBERNETES_SERVICE_HOST: "::1", KUBERNETES_SERVICE_PORT: "6443" });
  expect([config.isInCluster, config.getCurrentCluster().server]).toEqual([true, "https://[::1]:6443"]);
});
