// Parameters from HashiCorp Vault. Triggers that share a TriggerAuthentication share its login and its reads.
import process from "node:process";
import { z } from "zod";
import type { AuthenticationSpec } from "../../api/trigger-authentication.ts";
import type { HttpResponse } from "../../net/http.ts";
import defer * as http from "../../net/http.ts";
import { getEndpoint, parseUrl } from "../../net/url.ts";
import { TriggerError } from "../../util/errors.ts";
import { ExpiringCache, type ExpiringValue, RETRY_MS, withTtl } from "../../util/expiring-cache.ts";
import { createDangling, getDataKey, type LookupResult, traceLookup } from "../lookup.ts";
import { type AuthProvider, CLUSTER_KIND_HINT } from "../provider.ts";
import type { Resolution } from "../resolution.ts";
import { readControllerFile } from "./file.ts";
import { getServiceAccountToken, REQUESTED_TOKEN } from "./service-account.ts";
import { readVaultEnvironment } from "./vault-environment.ts";

type VaultSpec = NonNullable<AuthenticationSpec["hashiCorpVault"]>;
type VaultSecret = VaultSpec["secrets"][number];

const OWN_TOKEN_FILE = "/var/run/secrets/kubernetes.io/serviceaccount/token";
/** A secret without a lease is refreshed each minute, and stays valid for an hour if Vault is unavailable. */
const STATIC_SECRET_TTL = { refreshMs: 60_000, maxAgeMs: 3_600_000 };

/** A ServiceAccount token, then a login and a read, each of which a standby may redirect. */
const MAX_SEQUENTIAL_REQUESTS = 5;

const fields = z.record(z.string(), z.unknown());
const secretResponseSchema = z.object({
  data: fields,
  lease_id: z.string().optional(),
  lease_duration: z.number().optional(),
});
const loginResponseSchema = z.object({ auth: z.object({ client_token: z.string(), lease_duration: z.number() }) });

const logins = new ExpiringCache<string>();
const responseCache = new ExpiringCache<Record<string, unknown> | undefined>();

export const vaultProvider: AuthProvider<"hashiCorpVault"> = {
  field: "hashiCorpVault",
  doc: "KV 1 and 2, PKI and dynamic secrets, with a token or Kubernetes login.",
  validate({ address, authentication, role, mount, credential }, isNamespaced) {
    const isLogin = authentication === "kubernetes";
    const [source, key] = isLogin
      ? (["own token", "serviceAccountName"] as const)
      : (["VAULT_TOKEN", "token"] as const);
    const denial = `this login would send the controller's ${source}: set credential.${key}, ${CLUSTER_KIND_HINT}`;
    return [
      [!parseUrl(address, ["http", "https"]), "address", "address must be a URL that starts with http:// or https://"],
      [isLogin && !role, "role", "Kubernetes login requires role"],
      [isLogin && !mount, "mount", "Kubernetes login requires mount, such as kubernetes"],
      [isNamespaced && !credential?.[key], "credential", denial, "unsupported"],
    ];
  },
  listParameters: ({ secrets }) => secrets ?? [],
  describeLocalCredential({ authentication, credential }) {
    if (authentication === "token") return credential?.token ? undefined : "your VAULT_TOKEN";
    return credential?.serviceAccountName ? REQUESTED_TOKEN : "a local file";
  },
  async resolve(spec, resolution) {
    const vault = new VaultClient(spec, resolution);
    const readSecret = (secret: VaultSecret, signal: AbortSignal) =>
      vault.read(secret, signal).then(
        ({ value, refreshAt }) => ({ secret, result: getSecretValue(value, secret), refreshAt, denial: undefined }),
        (error: unknown) => {
          if (!(error instanceof TriggerError) || error.code !== "forbidden") throw error;
          return { secret, result: createDangling(error.message), refreshAt: Date.now() + RETRY_MS, denial: error };
        },
      );
    const readAll = (signal: AbortSignal) => Promise.all(spec.secrets.map((secret) => readSecret(secret, signal)));
    const responses = await resolution.callService("Vault", readAll, MAX_SEQUENTIAL_REQUESTS);
    // Beside readable paths, a denied one is a dangling reference, which fails only a trigger that needs it.
    if (responses[0]?.denial && responses.every(({ denial }) => denial)) throw responses[0].denial;
    for (const { secret, result, refreshAt } of responses) {
      resolution.trace.auth.set(secret.parameter, traceLookup(`Vault/${secret.path}/${secret.key}`, result));
      resolution.scheduleRefresh(refreshAt);
    }
  },
};

function getSecretValue(data: Record<string, unknown> | undefined, { path, key, type }: VaultSecret): LookupResult {
  if (!data) {
    const hint = path.includes("/data/") ? "" : " (a KV 2 path has /data/ after the mount)";
    return createDangling(`Vault has no secret at ${path}${hint}`);
  }
  const nested = type === "secretV2" || !type ? fields.safeParse(data.data).data : undefined;
  const chain = type === "pki" && Array.isArray(data.ca_chain) ? { ca_chain: data.ca_chain.join("\n") } : {};
  return getDataKey(nested ?? { ...data, ...chain }, key, `Vault secret ${path}`);
}

function buildPkiRequest({ pkiData = {} }: VaultSecret): object {
  const toSnakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return Object.fromEntries(
    Object.entries(pkiData).flatMap(([name, text]) => (text ? [[toSnakeCase(name), text]] : [])),
  );
}

class VaultClient {
  readonly #name: string;
  /** The cache key: every setting that determines the Vault identity. */
  readonly #login: unknown;
  /** The controller's client certificate is an identity, which a namespaced object never gets. */
  readonly #allowClientCertificate: boolean;

  constructor(
    private readonly spec: VaultSpec,
    private readonly resolution: Resolution,
  ) {
    const { secrets: _, ...login } = spec;
    this.#name = `Vault at ${getEndpoint(new URL(spec.address))}`;
    const { request, sources } = resolution;
    const isClusterScoped = request.trigger.authenticationRef?.kind === "ClusterTriggerAuthentication";
    this.#allowClientCertificate = isClusterScoped && !sources.policy.denyLocalCredentials;
    this.#login = [login, spec.credential?.serviceAccountName && request.namespace, this.#allowClientCertificate];
  }

  /** One request per path, so that the user and password of a dynamic secret belong together. */
  read(secret: VaultSecret, signal: AbortSignal): Promise<ExpiringValue<Record<string, unknown> | undefined>> {
    const body = secret.type === "pki" ? buildPkiRequest(secret) : undefined;
    return responseCache.get([this.#login, secret.path, body], signal, async (shared) => {
      const token = await logins.get(this.#login, shared, this.#logIn.bind(this));
      const response = await this.#send(secret.path, { token: token.value, body }, shared);
      const now = Date.now();
      if (response.status === 404) return { value: undefined, refreshAt: now + 10_000, expiresAt: now };
      if (response.status === 403) throw await this.#createDeniedError(secret.path, token.value, shared);
      const { data, lease_id, lease_duration = 0 } = this.#parse(secretResponseSchema, response);
      if (body && typeof data.expiration === "number") return withTtl(data, data.expiration * 1000 - now);
      // A lease is revoked when the token that created it expires.
      if (lease_id) return withTtl(data, Math.min(lease_duration * 1000, token.expiresAt - now));
      return { value: data, refreshAt: now + STATIC_SECRET_TTL.refreshMs, expiresAt: now + STATIC_SECRET_TTL.maxAgeMs };
    });
  }

  /** Logs in again only if the token is invalid, because each login creates a token in Vault. */
  async #createDeniedError(path: string, token: string, signal: AbortSignal): Promise<TriggerError> {
    const { status } = await this.#send("auth/token/lookup-self", { token }, signal);
    if (status !== 403) return new TriggerError("forbidden", `${this.#name} denies ${path}: check the token's policy`);
    logins.invalidate(this.#login);
    return new TriggerError("unauthenticated", `${this.#name} rejected the token: it is invalid, revoked or expired`);
  }

  async #logIn(signal: AbortSignal): Promise<ExpiringValue<string>> {
    const { authentication, credential, mount, role } = this.spec;
    if (authentication === "token") return this.#renew(credential?.token || process.env.VAULT_TOKEN, signal);
    // As in KEDA, the ServiceAccount is in the namespace of the ScaledObject or ScaledJob.
    const { request, sources } = this.resolution;
    const name = credential?.serviceAccountName;
    const jwt = name
      ? (await getServiceAccountToken(sources.kube, { namespace: request.namespace, name }, signal)).value
      : await readControllerFile(credential?.serviceAccount || OWN_TOKEN_FILE);
    const response = await this.#send(`auth/${mount}/login`, { body: { jwt, role } }, signal);
    if ([400, 403].includes(response.status)) {
      const message = `${this.#name} rejected the login as role ${role} at auth/${mount}`;
      throw new TriggerError("unauthenticated", `${message}: check that the role is bound to the ServiceAccount`);
    }
    const { auth } = this.#parse(loginResponseSchema, response);
    return withTtl(auth.client_token, auth.lease_duration * 1000 || STATIC_SECRET_TTL.maxAgeMs);
  }

  /** Renews a periodic token. A token that is not renewable is used unchanged. */
  async #renew(token: string | undefined, signal: AbortSignal): Promise<ExpiringValue<string>> {
    if (!token) throw new TriggerError("invalid-config", "Vault requires credential.token or VAULT_TOKEN");
    const response = await this.#send("auth/token/renew-self", { token, body: {} }, signal);
    const isRejected = [400, 403].includes(response.status);
    const seconds = isRejected ? 0 : this.#parse(loginResponseSchema, response).auth.lease_duration;
    return withTtl(token, seconds * 1000 || STATIC_SECRET_TTL.maxAgeMs);
  }

  async #send(path: string, payload: { token?: string; body?: object }, signal: AbortSignal): Promise<HttpResponse> {
    const { token, body } = payload;
    const url = new URL(this.spec.address);
    const segments = path.split("/").filter(Boolean).map(encodeURIComponent);
    url.pathname = `${url.pathname.replace(/\/$/, "")}/v1/${segments.join("/")}`;
    const namespace = this.spec.namespace || process.env.VAULT_NAMESPACE;
    const headers = {
      "x-vault-request": "true",
      ...(token && { "x-vault-token": token.trim() }),
      ...(namespace && { "x-vault-namespace": namespace }),
    };
    const connection = await readVaultEnvironment(this.#allowClientCertificate);
    const { allowLinkLocal } = this.resolution.sources.policy;
    return http.sendOnce(
      { url, headers, json: body, trustsRedirects: true },
      { ...connection, allowLinkLocal },
      signal,
    );
  }

  #parse<T>(schema: z.ZodType<T>, response: HttpResponse): T {
    const { data } = schema.safeParse(http.parseJsonResponse(this.#name, response));
    if (data) return data;
    throw new TriggerError("invalid-response", `invalid response from ${this.#name}: check address and path`);
  }
}
