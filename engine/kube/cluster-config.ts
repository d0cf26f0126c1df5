// One cluster and user of a kubeconfig, as options for node:https. The client library's KubeConfig is loaded only for
// an `auth-provider`: it imports every generated API, which costs 7 MiB and a third of the plugin's start-up time.
import { readFile } from "node:fs/promises";
import type { RequestOptions } from "node:https";
import type { KubeConfig } from "@kubernetes/client-node";
import type { ExecPlugin } from "./exec-plugin.ts";

type PemSetting = "certificate-authority" | "client-certificate" | "client-key";
type PemSettings = Partial<Record<PemSetting | `${PemSetting}-data`, string>>;

export interface ClusterEntry extends PemSettings {
  server: string;
  "insecure-skip-tls-verify"?: boolean;
  "tls-server-name"?: string;
  "proxy-url"?: string;
}

export interface UserEntry extends PemSettings {
  token?: string;
  tokenFile?: string;
  username?: string;
  password?: string;
  "auth-provider"?: unknown;
  as?: string;
  "as-uid"?: string;
  "as-groups"?: string[];
  "as-user-extra"?: Record<string, string[]>;
}

export interface ClusterConfigOptions {
  /** The context's namespace, or the pod's. */
  namespace?: string;
  isInCluster?: boolean;
  execPlugin?: ExecPlugin;
}

async function readPem(entry: PemSettings, setting: PemSetting): Promise<string | undefined> {
  const [path, data] = [entry[setting], entry[`${setting}-data`]];
  if (data) return Buffer.from(data, "base64").toString();
  return path ? readFile(path, "utf8") : undefined;
}

function buildImpersonationHeaders(user: UserEntry): Record<string, string | string[]> {
  const extras = Object.entries(user["as-user-extra"] ?? {});
  return {
    ...(user.as && { "Impersonate-User": user.as }),
    ...(user["as-uid"] && { "Impersonate-Uid": user["as-uid"] }),
    ...(user["as-groups"]?.length && { "Impersonate-Group": user["as-groups"] }),
    ...Object.fromEntries(extras.map(([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values])),
  };
}

async function loadAuthProvider(authProvider: unknown): Promise<KubeConfig> {
  const config = new (await import("@kubernetes/client-node/dist/config.js")).KubeConfig();
  config.loadFromClusterAndUser({ name: "unused", server: "", skipTLSVerify: false }, { name: "user", authProvider });
  return config;
}

export class ClusterConfig {
  readonly namespace: string | undefined;
  readonly isInCluster: boolean;
  readonly execPlugin: ExecPlugin | undefined;
  #authProvider: Promise<KubeConfig> | undefined;

  constructor(
    private readonly cluster: ClusterEntry,
    private readonly user: UserEntry = {},
    { namespace, isInCluster = false, execPlugin }: ClusterConfigOptions = {},
  ) {
    this.namespace = namespace;
    this.isInCluster = isInCluster;
    this.execPlugin = execPlugin;
  }

  getCurrentCluster(): { server: string; proxyUrl?: string; caFile?: string } {
    const { server, "proxy-url": proxyUrl, "certificate-authority": caFile } = this.cluster;
    return { server: server.replace(/\/+$/, ""), proxyUrl, caFile };
  }

  /** Reads the files again on each call, since tokens and certificates rotate. Omits the exec plugin's credential. */
  async loadRequestOptions(): Promise<RequestOptions> {
    const { cluster, user } = this;
    const [ca, cert, key, authorization] = await Promise.all([
      readPem(cluster, "certificate-authority"),
      readPem(user, "client-certificate"),
      readPem(user, "client-key"),
      this.#getAuthorization(),
    ]);
    return {
      ...(ca && { ca }),
      ...(cert && { cert, key }),
      ...(cluster["insecure-skip-tls-verify"] === true && { rejectUnauthorized: false }),
      ...(cluster["tls-server-name"] && { servername: cluster["tls-server-name"] }),
      ...(user.username && { auth: `${user.username}:${user.password ?? ""}` }),
      headers: { ...buildImpersonationHeaders(user), ...(authorization && { Authorization: authorization }) },
    };
  }

  async #getAuthorization(): Promise<string | undefined> {
    const { token, tokenFile, "auth-provider": authProvider } = this.user;
    if (tokenFile) return `Bearer ${(await readFile(tokenFile, "utf8")).trim()}`;
    if (token || !authProvider) return token && `Bearer ${token}`;
    this.#authProvider ??= loadAuthProvider(authProvider);
    const options = { headers: {} as Record<string, string> };
    await (await this.#authProvider).applyToHTTPSOptions(options);
    return options.headers.Authorization;
  }
}
