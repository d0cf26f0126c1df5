import { afterAll, afterEach, describe, expect, setSystemTime, test } from "bun:test";
import { resolveCredentials } from "../../../engine/triggers/resolve-credentials.ts";
import { ENTRA_CLIENT_SECRET } from "../../servers/fakes/token-server.ts";
import { MOTO_REGION } from "../../servers/moto.ts";
import * as servers from "../fixtures/cloud-servers.ts";

const [moto, azure, google, entra] = await Promise.all([
  servers.getMoto(),
  servers.getAzureApis(),
  servers.getGoogle(),
  servers.getEntra(),
  servers.getSts(),
]);
Object.assign(process.env, google.env, { AWS_ENDPOINT_URL_SECRETS_MANAGER: moto.endpoint });
afterAll(() => delete process.env.AWS_ENDPOINT_URL_SECRETS_MANAGER);

const LOGIN = { id: "static", key: "CANARY", entra: ENTRA_CLIENT_SECRET, google: google.key };
const buildReference = (key, name = "login") => ({ valueFrom: { secretKeyRef: { name, key } } });

function resolveSpec(spec, { namespace = "shop", kind } = {}) {
  const trigger = { type: "redis", metadata: {}, authenticationRef: { name: "auth", kind } };
  const policy = {
    clusterObjectNamespace: "keda",
    allowLinkLocal: false,
    timeoutMs: 60_000,
    identityAllowList: ["shop"],
  };
  const secrets = { getSecret: async (_, name) => (name === "login" ? LOGIN : undefined) };
  return resolveCredentials({ namespace, trigger }, { secrets, policy, getAuthentication: () => ({ spec }) });
}

/** The parameter's value, or the error. */
async function readPassword(...args) {
  const { error, credentials } = await resolveSpec(...args);
  expect(error ?? "").not.toContain("CANARY");
  return error ?? credentials.auth.password;
}

const MANAGERS = {
  awsSecretManager: {
    provider: "aws",
    settings: { region: MOTO_REGION },
    credentials: { accessKey: buildReference("id"), accessSecretKey: buildReference("key") },
    putSecret: (Name, SecretString) => moto.call("secretsManager", "CreateSecret", { Name, SecretString }),
  },
  azureKeyVault: {
    provider: "azure-workload",
    settings: {
      vaultUri: azure.url,
      cloud: { type: "Private", keyVaultResourceURL: azure.url, activeDirectoryEndpoint: entra.url },
    },
    credentials: { tenantId: "tenant", clientId: "scaler", clientSecret: buildReference("entra") },
    putSecret: (name, value) => azure.secrets.set(name, value),
  },
  gcpSecretManager: {
    provider: "gcp",
    credentials: { clientSecret: buildReference("google") },
    putSecret: (id, value) => google.secrets.set(`shop/${id}/latest`, value).set(`platform/${id}/latest`, value),
  },
};

function buildSpec(field, name, secretFields = {}, login = { credentials: MANAGERS[field].credentials }) {
  const secrets = [{ parameter: "password", name, id: name, ...secretFields }];
  return { [field]: { ...MANAGERS[field].settings, ...login, secrets } };
}

describe.concurrent.each(Object.keys(MANAGERS))("%s", (field) => {
  const { provider, credentials, putSecret } = MANAGERS[field];

  test("supplies a parameter, and overrides secretTargetRef", async () => {
    await putSecret("static", "pässword");
    const secretTargetRef = [{ parameter: "password", name: "login", key: "id" }];
    expect(await readPassword({ secretTargetRef, ...buildSpec(field, "static") })).toBe("pässword");
  });

  test("podIdentity needs the allow-list, even for a cached secret of a ClusterTriggerAuthentication", async () => {
    await putSecret("identity", "from-identity");
    const spec = buildSpec(field, "identity", {}, { podIdentity: { provider } });
    expect(await readPassword(spec)).toBe("from-identity");
    for (const kind of ["TriggerAuthentication", "ClusterTriggerAuthentication"])
      expect(await readPassword(spec, { namespace: "other", kind })).toContain("--allow-identity");
  });

  test("a missing secret is a failed read, unless the trigger does not read its parameter", async () => {
    expect(await readPassword(buildSpec(field, "absent"))).toMatch(/^password cannot be read from .* secret absent: /);
    expect(await readPassword(buildSpec(field, "absent", { parameter: "apiKey" }))).toBeUndefined();
  });

  test("a missing login is a failed read that depends on its Secret", async () => {
    const missing = buildReference("key", "absent");
    const login = { credentials: { ...credentials, accessKey: missing, clientSecret: missing } };
    const { error, dependsOn } = await resolveSpec(buildSpec(field, "static", {}, login));
    expect(error).toContain("Secret shop/absent does not exist");
    expect(dependsOn.join()).toContain("absent");
  });
});

test.concurrent("awsSecretManager selects a version and a JSON key, in the region of an ARN", async () => {
  const { putSecret } = MANAGERS.awsSecretManager;
  const { ARN, VersionId } = await putSecret("json", '{"password": "old"}');
  await moto.call("secretsManager", "PutSecretValue", {
    SecretId: ARN,
    SecretString: '{"password": "new", "port": 1, "other": "CANARY"}',
  });
  await putSecret("text", "CANARY");
  const readKey = (name, fields) =>
    readPassword(buildSpec("awsSecretManager", name, { secretKey: "password", ...fields }));
  expect(await readKey("json", { versionId: VersionId })).toBe("old");
  expect(await readKey("json", { versionStage: "AWSPREVIOUS" })).toBe("old");
  expect(await readKey("json", { secretKey: "absent" })).toEndWith("the secret has no key absent");
  expect(await readKey("json", { secretKey: "port" })).toEndWith("is not a string");
  expect(await readKey("text")).toEndWith("is not a JSON object");
  const { awsSecretManager } = buildSpec("awsSecretManager", ARN, { secretKey: "password" });
  expect(await readPassword({ awsSecretManager: { ...awsSecretManager, region: undefined } })).toBe("new");
});

test.concurrent("azureKeyVault and gcpSecretManager select a version", async () => {
  azure.secrets.set("versioned/2", "second");
  google.secrets.set("shop/versioned/2", "second");
  for (const field of ["azureKeyVault", "gcpSecretManager"])
    expect(await readPassword(buildSpec(field, "versioned", { version: "2" }))).toBe("second");
});

test.concurrent("a cached secret is not returned to a wrong client secret", async () => {
  azure.secrets.set("private", "CANARY");
  expect((await resolveSpec(buildSpec("azureKeyVault", "private"))).credentials.auth.password).toBe("CANARY");
  const credentials = { ...MANAGERS.azureKeyVault.credentials, clientSecret: buildReference("key") };
  expect(await readPassword(buildSpec("azureKeyVault", "private", {}, { credentials }))).toContain("invalid_client");
});

describe("the cache", () => {
  afterEach(() => setSystemTime());
  const advanceMinutes = (minutes) => setSystemTime(Date.now() + minutes * 60_000);

  test("serves a secret for five minutes, and for an hour of an outage, but not after a rejection", async () => {
    setSystemTime(Date.now());
    const spec = buildSpec("azureKeyVault", "rotated");
    const readAfter = (minutes, response) => {
      advanceMinutes(minutes);
      azure.secrets.set("rotated", response);
      return readPassword(spec);
    };
    expect(await Promise.all([readAfter(0, "first"), readPassword(spec)])).toEqual(["first", "first"]);
    expect(await readAfter(4, "second")).toBe("first");
    expect((await resolveSpec(spec)).refreshAt).toBe(Date.now() + 60_000);
    expect(azure.requests.filter(({ url }) => url.pathname.endsWith("/rotated"))).toHaveLength(1);
    expect(await readAfter(1, "second")).toBe("second");
    expect(await readAfter(5, { status: 403 })).toContain("403");
    expect(await readAfter(1, "third")).toBe("third");
    expect(await readAfter(59, { status: 503 })).toBe("third");
    expect(await readAfter(1, { status: 503 })).toContain("503");
  });
});
