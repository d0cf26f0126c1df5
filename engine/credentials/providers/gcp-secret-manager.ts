// Parameters from Google Cloud Secret Manager.
import { z } from "zod";
import type { AuthenticationSpec } from "../../api/trigger-authentication.ts";
import defer * as http from "../../net/http.ts";
import { getEndpoint } from "../../net/url.ts";
import { TriggerError } from "../../util/errors.ts";
import * as gcp from "../cloud/gcp-account.ts";
import type { AuthProvider } from "../provider.ts";
import type { Resolution } from "../resolution.ts";
import * as manager from "./secret-manager.ts";

type Config = NonNullable<AuthenticationSpec["gcpSecretManager"]>;
type Login = { cacheKey: unknown; account: gcp.GcpAccount };

const REMEDIATIONS = {
  400: "check that the version is enabled",
  403: "assign the Secret Manager Secret Accessor role",
  404: "check id and version",
};
const responseSchema = z
  .lazy(() => z.object({ payload: z.object({ data: z.base64().default("") }) }))
  .describe("a secret version");

async function resolveLogin(config: Config, resolution: Resolution, namespace: string): Promise<Login> {
  const identity = manager.getManagerIdentity(config, resolution);
  if (identity) return { cacheKey: identity, account: identity };
  const text = await manager.readLoginSecret("clientSecret", config.credentials?.clientSecret, resolution, namespace);
  const key = gcp.parseServiceAccountKey(text);
  if (key) return { cacheKey: key, account: await gcp.createKeyAccount(key, "secretmanager") };
  throw new TriggerError("invalid-config", "credentials.clientSecret must be the JSON key of a service account");
}

export const gcpSecretManagerProvider: AuthProvider<"gcpSecretManager"> = {
  field: "gcpSecretManager",
  doc: "Secrets in Google Cloud Secret Manager, with a service account key or `podIdentity`.",
  validate(config, isNamespaced) {
    const hasInvalidName = config.secrets?.some(({ id, version }) => !id || /[^\w-]/.test(`${id}${version ?? ""}`));
    return [
      ...manager.validateManagerLogin(config, "gcp", isNamespaced),
      [hasInvalidName, "secrets", "id and version may contain only letters, digits, dashes and underscores"],
    ];
  },
  listParameters: ({ secrets }) => secrets ?? [],
  async resolve(config, resolution, namespace) {
    const { cacheKey, account } = await resolveLogin(config, resolution, namespace);
    const { allowLinkLocal } = resolution.sources.policy;
    const secrets = config.secrets.map(
      ({ parameter, id, version }): manager.ManagedSecret => ({
        parameter,
        label: `Google Secret Manager secret ${id}`,
        cacheKey: [cacheKey, version],
        async read(signal) {
          const name = `projects/${await gcp.getAccountProject(account)}/secrets/${id}/versions/${version || "latest"}`;
          const url = new URL(`/v1/${name}:access`, gcp.getGcpEndpoint("secretmanager"));
          const headers = { authorization: `Bearer ${await account.getGcpAccessToken()}` };
          const response = await http.sendOnce({ url, headers }, { allowLinkLocal }, signal);
          const { payload } = http.parseResponse(getEndpoint(url), response, responseSchema, REMEDIATIONS);
          return Buffer.from(payload.data, "base64").toString();
        },
      }),
    );
    await manager.resolveManagedSecrets(secrets, resolution);
  },
};
