import { expect, test } from "bun:test";
import { authenticationSpec } from "../../api/trigger-authentication.ts";
import { AUTH_PROVIDERS, validateAuthentication } from "./registry.ts";

const getProblemPaths = (spec, kind) => validateAuthentication(spec, kind).map(({ path }) => path.join("."));
const buildAzureSpec = (fields) => ({ podIdentity: { provider: "azure-workload", ...fields } });
const buildAwsSpec = (fields) => ({ podIdentity: { provider: "aws", ...fields } });
const buildVaultSpec = (fields) => ({
  hashiCorpVault: { address: "http://127.0.0.1:8200", authentication: "kubernetes", role: "r", mount: "m", ...fields },
});

test("every field of the resource is a listed provider", () => {
  expect(new Set(AUTH_PROVIDERS.map(({ field }) => field))).toEqual(new Set(Object.keys(authenticationSpec.shape)));
});

test.each([
  [buildAzureSpec({ identityId: "" }), "podIdentity.identityId"],
  [buildAzureSpec({ identityTenantId: "" }), "podIdentity.identityTenantId"],
  [buildAzureSpec({ identityAuthorityHost: "https://login.microsoftonline.us/" }), "podIdentity.identityTenantId"],
  [buildAwsSpec({ roleArn: "arn", identityOwner: "workload" }), "podIdentity.roleArn"],
  [buildAwsSpec({ externalID: "id" }), "podIdentity.externalID"],
  [{ oauth2: { clientId: "", tokenUrl: "https://127.0.0.1" } }, "oauth2.clientId"],
  [{ oauth2: { clientId: "id", tokenUrl: "127.0.0.1/token" }, podIdentity: { provider: "none" } }, "oauth2.tokenUrl"],
  [buildVaultSpec({ role: undefined }), "hashiCorpVault.role"],
  [buildVaultSpec({ address: "vault:8200" }), "hashiCorpVault.address"],
  [{ filePath: "/absolute" }, "filePath"],
  [{ awsSecretManager: {} }, "awsSecretManager.credentials"],
  [{ awsSecretManager: buildAzureSpec({}) }, "awsSecretManager.podIdentity"],
  [{ awsSecretManager: buildAwsSpec({ externalID: "id" }) }, "awsSecretManager.podIdentity"],
  [{ awsSecretManager: { ...buildAwsSpec({}), region: "localhost/" } }, "awsSecretManager.region"],
  [{ azureKeyVault: { ...buildAzureSpec({}), vaultUri: "shop" } }, "azureKeyVault.vaultUri"],
  [{ gcpSecretManager: { credentials: {}, secrets: [{ id: "../other" }] } }, "gcpSecretManager.secrets"],
])("%j is invalid at %s", (spec, path) => {
  expect(getProblemPaths(spec, "ClusterTriggerAuthentication")).toEqual([path]);
});

test.each([
  buildVaultSpec({}),
  buildVaultSpec({ credential: { serviceAccount: "/a/file" } }),
  buildVaultSpec({ authentication: "token" }),
  buildAzureSpec({ identityTenantId: "t", identityAuthorityHost: "https://127.0.0.1/" }),
  buildAzureSpec({ identityTenantId: "t", identityAuthorityHost: "https://login.microsoftonline.com@127.0.0.1/" }),
  {
    azureKeyVault: {
      vaultUri: "https://127.0.0.1",
      ...buildAzureSpec({ identityTenantId: "t", identityAuthorityHost: "https://127.0.0.1/" }),
    },
  },
  { filePath: "auth.json" },
])("%j exposes a controller credential, so it requires the cluster-scoped kind", (spec) => {
  const severity = "filePath" in spec ? "error" : "unsupported";
  expect(validateAuthentication(spec, "TriggerAuthentication")).toMatchObject([{ severity }]);
  expect(getProblemPaths(spec, "ClusterTriggerAuthentication")).toEqual([]);
});

test.each([
  buildVaultSpec({ credential: { serviceAccountName: "app" } }),
  buildVaultSpec({ authentication: "token", credential: { token: "own" } }),
  buildAzureSpec({ identityTenantId: "t", identityAuthorityHost: "https://login.microsoftonline.us/" }),
  buildAwsSpec({ roleArn: "arn", externalID: "id" }),
])("a namespaced object may contain %j", (spec) => {
  expect(getProblemPaths(spec, "TriggerAuthentication")).toEqual([]);
});
