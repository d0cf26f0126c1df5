// Credentials resolved in this process, from the real API server and the real Vault.
import { afterAll, describe, expect, spyOn, test } from "bun:test";
import { X509Certificate } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { KubeClient } from "../../engine/kube/client.ts";
import { loadKubeConfig } from "../../engine/kube/kubeconfig.ts";
import { SecretCache } from "../../engine/kube/secret-cache.ts";
import { resolveCredentials } from "../../engine/triggers/resolve-credentials.ts";
import { waitUntil } from "../harness/assertions/wait.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { buildSecret } from "../harness/cluster/objects.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { startProxy } from "../harness/proxy.ts";
import { startFakeServer } from "../servers/fakes/http-server.ts";
import { buildRbacGrant, buildServiceAccount } from "./rbac.ts";
import * as services from "./services.ts";

const [cluster, vault] = await Promise.all([services.getCluster(), services.getVault()]);
const shutdown = new AbortController();
afterAll(() => shutdown.abort());

const createClient = (options) => new KubeClient(loadKubeConfig({ kubeconfig: cluster.writeKubeconfig(options) }));
const admin = createClient({});
const decodeClaims = (token) => JSON.parse(Buffer.from(token.split(".")[1], "base64url"));

function createStore(kube, namespaces) {
  const changes = [];
  const store = new SecretCache(kube, { namespaces, signal: shutdown.signal }).createReader((key) => changes.push(key));
  return { store, changes };
}

function resolveTestCredentials(
  namespace,
  spec,
  { kube = admin, kind, podSpec, secrets = {}, timeoutMs = 30_000 } = {},
) {
  const trigger = { type: "aws-sqs-queue", metadata: {}, authenticationRef: { name: "auth", kind } };
  const policy = { clusterObjectNamespace: namespace, allowLinkLocal: false, timeoutMs, identityAllowList: ["*"] };
  return resolveCredentials(
    { namespace, trigger, podSpec },
    { secrets, getAuthentication: () => ({ spec }), kube, policy },
  );
}

describe.concurrent("SecretCache", () => {
  test("reports a creation, a change and a deletion", async () => {
    const ns = await cluster.createNamespace("store");
    const { store, changes } = createStore(admin);
    const afterChange = async (change) => {
      changes.length = 0;
      await change();
      await waitUntil(() => changes.includes(`Secret/${ns.name}/mq`));
      return store.getSecret(ns.name, "mq");
    };
    expect(await store.getSecret(ns.name, "mq")).toBeUndefined();
    expect(await afterChange(() => ns.apply(buildSecret("mq", { host: "é" })))).toEqual({ host: "é" });
    expect(await afterChange(() => ns.apply(buildSecret("mq", { host: "b" })))).toEqual({ host: "b" });
    expect(await afterChange(() => ns.delete("Secret", "mq"))).toBeUndefined();
  });

  test("serves 1000 concurrent readers with one GET, and is sent no other object's data", async () => {
    const ns = await cluster.createNamespace("shared");
    const settings = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" }, data: { a: "1" } };
    await ns.apply(settings);
    const kube = createClient({});
    const sent = spyOn(kube, "open");
    const { store } = createStore(kube, [ns.name]);
    const responses = await Promise.all(Array.from({ length: 1000 }, () => store.getConfigMap(ns.name, "settings")));
    expect(responses.at(-1)).toEqual({ a: "1" });
    const fullGets = sent.mock.calls.filter(([, , { accept }]) => !accept?.includes("as=PartialObjectMetadata"));
    expect(fullGets.map(([, path]) => path)).toEqual([getApiPath("ConfigMap", ns.name, "settings")]);
  });

  test("detects a change made while it was disconnected", async () => {
    const [ns, proxy] = await Promise.all([cluster.createNamespace("cut"), startProxy(cluster.port)]);
    await ns.apply(buildSecret("mq", { host: "a" }));
    const { store, changes } = createStore(createClient({ server: proxy.route(cluster.server) }), [ns.name]);
    await store.getSecret(ns.name, "mq");
    proxy.dropConnections();
    await expect(store.getSecret(ns.name, "other")).rejects.toThrow();
    await ns.apply(buildSecret("mq", { host: "b" }));
    proxy.restore();
    await waitUntil(() => changes.length > 0);
    expect(await store.getSecret(ns.name, "mq")).toEqual({ host: "b" });
  });

  test("detects a change with a role that may not watch", async () => {
    const ns = await cluster.createNamespace("narrow");
    await ns.apply(
      buildSecret("mq", { host: "a" }),
      buildServiceAccount("narrow"),
      buildRbacGrant(ns.name, "narrow", "get", "secrets"),
    );
    const { store, changes } = createStore(
      createClient({ token: await cluster.createServiceAccountToken(ns.name, "narrow") }),
    );
    await waitUntil(() => store.getSecret(ns.name, "mq"));
    await ns.apply(buildSecret("mq", { host: "b" }));
    changes.length = 0;
    await waitUntil(() => changes.includes(undefined));
    expect(await store.getSecret(ns.name, "mq")).toEqual({ host: "b" });
  });
});

describe.concurrent("a ServiceAccount", () => {
  const buildBoundTokenSpec = (serviceAccountName) => ({
    boundServiceAccountToken: [{ parameter: "token", serviceAccountName }],
  });

  test("supplies a token that is renewed before it expires", async () => {
    const ns = await cluster.createNamespace("bound");
    await ns.apply(buildServiceAccount("reader"));
    const { credentials, refreshAt } = await resolveTestCredentials(ns.name, buildBoundTokenSpec("reader"));
    const { sub, exp } = decodeClaims(credentials.auth.token);
    expect(sub).toBe(`system:serviceaccount:${ns.name}:reader`);
    expect(refreshAt).toBeLessThan(exp * 1000);
    expect((await resolveTestCredentials(ns.name, buildBoundTokenSpec("absent"))).error).toBe(
      `ServiceAccount ${ns.name}/absent does not exist`,
    );
  });

  test("supplies no token if it is the controller's own, whatever RBAC allows", async () => {
    const ns = await cluster.createNamespace("own");
    await ns.apply(
      buildServiceAccount("controller"),
      buildRbacGrant(ns.name, "controller", "create", "serviceaccounts/token"),
    );
    const kube = createClient({ token: await cluster.createServiceAccountToken(ns.name, "controller") });
    for (const kind of ["TriggerAuthentication", "ClusterTriggerAuthentication"]) {
      const { error, credentials } = await resolveTestCredentials(ns.name, buildBoundTokenSpec("controller"), {
        kube,
        kind,
      });
      expect(error).toContain("is the controller's own");
      expect(credentials.auth).toEqual({});
    }
  });

  test("that RBAC denies to the controller is named, with the rule to grant", async () => {
    const ns = await cluster.createNamespace("denied");
    await ns.apply(
      buildServiceAccount("controller"),
      buildServiceAccount("app"),
      buildRbacGrant(ns.name, "controller", "get", "serviceaccounts"),
    );
    const kube = createClient({ token: await cluster.createServiceAccountToken(ns.name, "controller") });
    await waitUntil(async () => {
      expect((await resolveTestCredentials(ns.name, buildBoundTokenSpec("app"), { kube })).error).toContain(
        "create on serviceaccounts/token",
      );
    });
  });

  test("names the workload's AWS role", async () => {
    const ns = await cluster.createNamespace("role");
    await ns.apply(
      buildServiceAccount("app", { "eks.amazonaws.com/role-arn": "workload-role" }),
      buildServiceAccount("bare"),
    );
    const resolveAs = (serviceAccountName, podIdentity) =>
      resolveTestCredentials(ns.name, { podIdentity }, { podSpec: { serviceAccountName } });
    for (const podIdentity of [{ provider: "aws", identityOwner: "workload" }, { provider: "aws-eks" }]) {
      expect((await resolveAs("app", podIdentity)).credentials.auth).toEqual({ awsRoleArn: "workload-role" });
      expect((await resolveAs("bare", podIdentity)).error).toContain("has no annotation");
    }
  });

  test("aws-eks prefers the annotation to awsRoleArn, and uses an access key if there is no role", async () => {
    const ns = await cluster.createNamespace("eks");
    const secrets = { getSecret: async () => ({ role: "from-secret", key: "static" }) };
    await ns.apply(
      buildServiceAccount("app", { "eks.amazonaws.com/role-arn": "workload-role" }),
      buildServiceAccount("bare"),
    );
    const resolveAs = async (serviceAccountName, parameter, key) => {
      const spec = { podIdentity: { provider: "aws-eks" }, secretTargetRef: [{ parameter, name: "aws", key }] };
      const { error, credentials } = await resolveTestCredentials(ns.name, spec, {
        podSpec: { serviceAccountName },
        secrets,
      });
      return [error, credentials.auth.awsRoleArn, credentials.identity?.provider];
    };
    expect(await resolveAs("app", "awsRoleArn", "role")).toEqual([undefined, "workload-role", "aws-eks"]);
    expect(await resolveAs("bare", "awsRoleArn", "role")).toEqual([undefined, "from-secret", "aws-eks"]);
    expect(await resolveAs("app", "awsSecretAccessKey", "key")).toEqual([undefined, "workload-role", "aws-eks"]);
    expect(await resolveAs("bare", "awsSecretAccessKey", "key")).toEqual([undefined, undefined, undefined]);
  });
});

describe.concurrent("hashiCorpVault", () => {
  const buildVaultSecret = (path, key, overrides) => ({ parameter: key, path, key, ...overrides });
  const withToken = (secrets, overrides) => ({
    hashiCorpVault: {
      address: vault.address,
      authentication: "token",
      credential: { token: vault.rootToken },
      secrets,
      ...overrides,
    },
  });

  test("reads KV 1 and KV 2, and names what is missing", async () => {
    await vault.api("sys/mounts/kv1", { type: "kv" });
    await vault.api("kv1/mq", { one: "1", data: "plain", typed: "3" });
    await vault.api("secret/data/a b", { data: { two: "2", number: 5 } });
    const secrets = [
      ...["one", "data"].map((key) => buildVaultSecret("kv1/mq", key)),
      buildVaultSecret("kv1/mq", "typed", { type: "secret" }),
      ...["two", "number", "absent"].map((key) => buildVaultSecret("/secret/data/a b", key)),
      buildVaultSecret("secret/a b", "wrongPath"),
    ];
    const { credentials, refreshAt } = await resolveTestCredentials("default", withToken(secrets));
    expect(credentials.auth).toEqual({ one: "1", data: "plain", typed: "3", two: "2" });
    expect(credentials.missing).toEqual({
      number: "key number of Vault secret /secret/data/a b is not a string",
      absent: "Vault secret /secret/data/a b has no key absent",
      wrongPath: "Vault has no secret at secret/a b (a KV 2 path has /data/ after the mount)",
    });
    expect(refreshAt).toBeNumber();
  });

  test("issues one certificate for its parts, and for every trigger that shares it", async () => {
    await vault.api("sys/mounts/pki", { type: "pki" });
    await vault.api("pki/root/generate/internal", { common_name: "root", key_type: "ec", ttl: "24h" });
    await vault.api("pki/roles/client", { allow_any_name: true, key_type: "ec" });
    const pki = { type: "pki", pkiData: { commonName: "scaler", altNames: "other", ttl: "1h" } };
    const spec = withToken(
      ["certificate", "private_key", "ca_chain"].map((key) => buildVaultSecret("pki/issue/client", key, pki)),
    );
    const [{ credentials, refreshAt }] = await Promise.all(
      [1, 2, 3].map(() => resolveTestCredentials("default", spec)),
    );
    const certificate = new X509Certificate(credentials.auth.certificate);
    expect(certificate.subjectAltName).toContain("other");
    expect(certificate.checkIssued(new X509Certificate(credentials.auth.ca_chain))).toBe(true);
    expect(refreshAt).toBeLessThan(Date.parse(certificate.validTo));
    // The root and one leaf.
    expect((await vault.api("pki/certs?list=true")).data.keys).toHaveLength(2);
  });

  test("logs in with a ServiceAccount of the object's namespace", async () => {
    const [ns, other] = await Promise.all([cluster.createNamespace("login"), cluster.createNamespace("other")]);
    await Promise.all([ns.apply(buildServiceAccount("app")), other.apply(buildServiceAccount("app"))]);
    await cluster.api.post(getApiPath("ClusterRoleBinding"), {
      metadata: { name: ns.name },
      roleRef: { kind: "ClusterRole", name: "system:auth-delegator" },
      subjects: [{ kind: "ServiceAccount", name: "app", namespace: ns.name }],
    });
    // The authorizer reads bindings from a cache.
    const access = {
      user: `system:serviceaccount:${ns.name}:app`,
      resourceAttributes: { verb: "create", group: "authentication.k8s.io", resource: "tokenreviews" },
    };
    await waitUntil(
      async () =>
        (await cluster.api.post(getApiPath("authorization.k8s.io/v1/SubjectAccessReview"), { spec: access })).status
          .allowed,
    );
    await vault.api("sys/auth/k8s", { type: "kubernetes" });
    await vault.api("auth/k8s/config", {
      kubernetes_host: cluster.server,
      kubernetes_ca_cert: cluster.ca.cert,
      disable_local_ca_jwt: true,
    });
    await vault.api("sys/policies/acl/login", { policy: 'path "secret/data/login" { capabilities = ["read"] }' });
    await vault.api("auth/k8s/role/scaler", {
      bound_service_account_names: "app",
      bound_service_account_namespaces: ns.name,
      token_policies: "login",
    });
    await vault.api("secret/data/login", { data: { host: "granted" } });
    const login = {
      authentication: "kubernetes",
      mount: "k8s",
      role: "scaler",
      credential: { serviceAccountName: "app" },
    };
    const buildSpec = (path) => withToken([buildVaultSecret(path, "host")], login);
    const granted = await resolveTestCredentials(ns.name, buildSpec("secret/data/login"));
    expect(granted).toMatchObject({ credentials: { auth: { host: "granted" } } });
    const file = join(createScratchDir("token"), "token");
    writeFileSync(file, await cluster.createServiceAccountToken(ns.name, "app"));
    const fromFile = withToken([buildVaultSecret("secret/data/login", "host")], {
      ...login,
      credential: { serviceAccount: file },
    });
    const asCluster = await resolveTestCredentials(other.name, fromFile, { kind: "ClusterTriggerAuthentication" });
    expect(asCluster.credentials.auth).toEqual({ host: "granted" });
    expect((await resolveTestCredentials(ns.name, fromFile)).error).toContain("the controller's own token");
    expect((await resolveTestCredentials(other.name, buildSpec("secret/data/login"))).error).toContain(
      "rejected the login as role scaler",
    );
    expect((await resolveTestCredentials(ns.name, buildSpec("secret/data/ready"))).error).toContain(
      "denies secret/data/ready",
    );
  });

  test("replaces a leased secret before the token that holds the lease ends", async () => {
    let leases = 0;
    const { url } = await startFakeServer(({ method }) => ({
      body:
        method === "POST"
          ? { auth: { client_token: "token", lease_duration: 600 } }
          : {
              lease_id: "db/creds/app/1",
              lease_duration: 86_400,
              data: { username: `u${++leases}`, password: `p${leases}` },
            },
    }));
    const secrets = ["username", "password"].map((key) => buildVaultSecret("db/creds/app", key));
    const { credentials, refreshAt } = await resolveTestCredentials("default", withToken(secrets, { address: url }));
    expect(credentials.auth).toEqual({ username: "u1", password: "p1" });
    expect(refreshAt).toBeLessThan(Date.now() + 600_000);
  });

  test("a denied path leaves only its own parameter unset", async () => {
    await vault.api("sys/policies/acl/partial", { policy: 'path "secret/data/partial" { capabilities = ["read"] }' });
    await vault.api("secret/data/partial", { data: { host: "granted" } });
    const { auth } = await vault.api("auth/token/create", { policies: ["partial"] });
    const secrets = [
      buildVaultSecret("secret/data/partial", "host"),
      buildVaultSecret("secret/data/ready", "password"),
    ];
    const spec = withToken(secrets, { credential: { token: auth.client_token } });
    const { credentials, error } = await resolveTestCredentials("default", spec);
    expect([credentials.auth, error]).toEqual([{ host: "granted" }, undefined]);
    expect(credentials.missing.password).toContain("denies secret/data/ready");
  });

  test("renews a periodic token", async () => {
    const { auth } = await vault.api("auth/token/create", { period: "1h" });
    await resolveTestCredentials(
      "default",
      withToken([buildVaultSecret("secret/data/ready", "a")], { credential: { token: auth.client_token } }),
    );
    expect((await vault.api("auth/token/lookup", { token: auth.client_token })).data.last_renewal).toBeString();
  });

  test("fails clearly on an invalid token, an untrusted certificate and a server that hangs", async () => {
    const getError = async (overrides, options) =>
      (
        await resolveTestCredentials(
          "default",
          withToken([buildVaultSecret("secret/data/ready", "a")], overrides),
          options,
        )
      ).error;
    const denied = await getError({ credential: { token: "CANARY" } });
    expect(denied).toContain("rejected the token");
    expect(denied).not.toContain("CANARY");
    expect(await getError({ address: cluster.server })).toContain("unknown authority");
    const { url } = await startFakeServer(() => new Promise(() => {}));
    expect(await getError({ address: url }, { timeoutMs: 100 })).toBe("request to Vault timed out after 0.5s");
  });
});
