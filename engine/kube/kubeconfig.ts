// Finds and merges kubeconfig files as kubectl does. The library's own loader rejects a name that two files share,
// and falls back to localhost:8080 when it finds no file.
import { existsSync, readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { loadAll, YAMLException } from "js-yaml";
import { formatSuggestion } from "../util/closest-match.ts";
import { ClusterConfig, type ClusterEntry, type UserEntry } from "./cluster-config.ts";
import type { ExecConfig } from "./exec-plugin.ts";
import defer * as execPlugins from "./exec-plugin.ts";

export interface KubeConfigOptions {
  /** One file, which must exist. Unset: KUBECONFIG, else ~/.kube/config, else the pod's service account. */
  kubeconfig?: string;
  context?: string;
}

type KubeConfigEntry = Record<string, unknown> & {
  server?: string;
  extensions?: { name: string; extension?: unknown }[];
  exec?: ExecConfig;
};

interface KubeConfigFile {
  "current-context"?: string;
  clusters?: { name: string; cluster?: KubeConfigEntry }[];
  users?: { name: string; user?: KubeConfigEntry }[];
  contexts?: { name: string; context?: { cluster?: string; user?: string; namespace?: string } }[];
}

const PATH_SETTINGS = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];
const SERVICE_ACCOUNT_DIRECTORY = "/var/run/secrets/kubernetes.io/serviceaccount";
const STATIC_CREDENTIALS = ["token", "tokenFile", "username", "client-certificate", "client-certificate-data"];

function parseFile(path: string): KubeConfigFile {
  try {
    const [file] = loadAll(readFileSync(path, "utf8")) as (KubeConfigFile | null)[];
    const lists = [file?.clusters, file?.users, file?.contexts];
    if (typeof (file ?? {}) === "object" && lists.every((list) => !list || Array.isArray(list))) return file ?? {};
  } catch (error) {
    // The parser's own message quotes the file, and so perhaps a token.
    const reason =
      error instanceof YAMLException
        ? `line ${(error.mark?.line ?? 0) + 1}: ${error.reason}`
        : (error as Error).message;
    throw new Error(`cannot read the kubeconfig ${path}: ${reason}`);
  }
  throw new Error(`${path} is not a kubeconfig`);
}

/** Relative paths are resolved against the directory of `path`. */
function readFile(path: string): KubeConfigFile {
  const file = parseFile(path);
  const sections = [
    ...(file.clusters ?? []).map((item) => item.cluster),
    ...(file.users ?? []).map((item) => item.user),
  ];
  for (const settings of sections) {
    for (const key of PATH_SETTINGS) {
      if (settings?.[key]) settings[key] = resolve(dirname(path), String(settings[key]));
    }
    if (settings?.exec && /[/\\]/.test(settings.exec.command)) {
      settings.exec.command = resolve(dirname(path), settings.exec.command);
    }
  }
  return file;
}

/** The `spec.cluster` that a credential plugin receives under `provideClusterInfo`. */
function buildClusterInfo(cluster: KubeConfigEntry): object {
  const caFile = cluster["certificate-authority"];
  const keys = ["server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression"];
  return {
    ...Object.fromEntries(keys.map((key) => [key, cluster[key]])),
    "certificate-authority-data": caFile
      ? readFileSync(String(caFile), "base64")
      : cluster["certificate-authority-data"],
    config: cluster.extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
}

/** The first file to give a name, or the current context, wins. */
function mergeKubeConfigs(files: KubeConfigFile[], contextName: string | undefined): ClusterConfig {
  const name = contextName || files.find((file) => file["current-context"])?.["current-context"];
  if (!name)
    throw new Error("the kubeconfig has no current context: pass --context, or run kubectl config use-context");
  const contexts = files.flatMap((file) => file.contexts ?? []);
  const context = contexts.find((item) => item.name === name)?.context;
  if (!context) {
    const names = contexts.map((item) => item.name);
    throw new Error(`the kubeconfig has no context "${name}"${formatSuggestion(name, names)}`);
  }
  const cluster = files.flatMap((file) => file.clusters ?? []).find((item) => item.name === context.cluster)?.cluster;
  if (!cluster?.server) throw new Error(`context "${name}" names cluster "${context.cluster}", which has no server`);
  const user = files.flatMap((file) => file.users ?? []).find((item) => item.name === context.user)?.user ?? {};
  // As in kubectl, a static credential takes precedence over the plugin.
  const hasCredential = STATIC_CREDENTIALS.some((key) => user[key]);
  const execPlugin =
    user.exec && !hasCredential ? new execPlugins.ExecPlugin(user.exec, () => buildClusterInfo(cluster)) : undefined;
  return new ClusterConfig(cluster as ClusterEntry, user as UserEntry, { namespace: context.namespace, execPlugin });
}

function loadServiceAccount(host: string, port = "443"): ClusterConfig {
  const getPath = (file: string): string => join(SERVICE_ACCOUNT_DIRECTORY, file);
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const namespace = existsSync(getPath("namespace")) ? readFileSync(getPath("namespace"), "utf8").trim() : undefined;
  const cluster = { server, "certificate-authority": getPath("ca.crt") };
  return new ClusterConfig(cluster, { tokenFile: getPath("token") }, { namespace, isInCluster: true });
}

export function loadKubeConfig({ kubeconfig, context }: KubeConfigOptions = {}, env = process.env): ClusterConfig {
  const listed = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const searched = listed.length > 0 ? listed : [join(env.HOME || homedir(), ".kube", "config")];
  const paths = kubeconfig ? [kubeconfig] : searched.filter((path) => existsSync(path));
  if (paths.length > 0) return mergeKubeConfigs(paths.map(readFile), context);
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (host && listed.length === 0 && !context) return loadServiceAccount(host, port);
  throw new Error(`no cluster is configured: there is no kubeconfig at ${searched.join(" or ")}`);
}
