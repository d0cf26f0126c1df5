import type { Agent } from "node:http";
import { AGENT_OPTIONS, ApiError, KubeClient, type RequestOptions } from "../../engine/kube/client.ts";
import type { ClusterConfig } from "../../engine/kube/cluster-config.ts";
import defer * as execPlugin from "../../engine/kube/exec-plugin.ts";
import { loadKubeConfig } from "../../engine/kube/kubeconfig.ts";
import { classifyNetworkError } from "../../engine/net/network-error.ts";
import { findProxy, parseProxyUrl } from "../../engine/net/proxy.ts";
import defer * as proxyAgent from "../../engine/net/proxy-agent.ts";
import { type ClusterFlags, parseDurationFlag } from "./flags.ts";

export interface ClusterConnection {
  kube: KubeClient;
  /** From -n, else the context, else "default". */
  namespace: string;
}

const MAX_TIMER_MS = 2 ** 31 - 1;

/** Adds the server's address to connection errors. */
class PluginClient extends KubeClient {
  override async open(method: string, path: string, options: RequestOptions): ReturnType<KubeClient["open"]> {
    try {
      return await super.open(method, path, options);
    } catch (error) {
      const { server } = this.config.getCurrentCluster();
      if (error instanceof ApiError) {
        if (error.status !== 401) throw error;
        throw new ApiError(401, `the cluster at ${server} did not accept your credentials: log in again`);
      }
      if (error instanceof execPlugin.ExecPluginError) throw error;
      const { message } = error as Error;
      throw new Error(
        `cannot reach the cluster at ${server}: ${classifyNetworkError("it", error)?.message ?? message}`,
      );
    }
  }
}

function parseRequestTimeout(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const ms = parseDurationFlag(text);
  if (ms === undefined) throw new Error(`--request-timeout takes a time such as 5s or 1m, not "${text}"`);
  // As in kubectl, zero means no limit.
  return Math.min(ms || MAX_TIMER_MS, MAX_TIMER_MS);
}

/** As in kubectl, `proxy-url` takes precedence over the environment. Undefined for a direct connection. */
function createClusterAgent(config: ClusterConfig): Agent | undefined {
  const { server, proxyUrl } = config.getCurrentCluster();
  const origin = URL.parse(server);
  const proxy = origin && (proxyUrl ? parseProxyUrl(proxyUrl, "proxy-url") : findProxy(origin));
  return proxy ? proxyAgent.createProxyAgent({ origin, proxy, allowLinkLocal: true }, AGENT_OPTIONS) : undefined;
}

export function connectToCluster(flags: ClusterFlags): ClusterConnection {
  const timeoutMs = parseRequestTimeout(flags["request-timeout"]);
  const groups = flags["as-group"] ?? [];
  if (groups.length > 0 && !flags.as) throw new Error("--as-group needs --as");
  const headers = {
    ...(flags.as && { "Impersonate-User": flags.as }),
    ...(groups.length > 0 && { "Impersonate-Group": groups }),
  };
  const config = loadKubeConfig(flags);
  const namespace = flags.namespace || config.namespace || "default";
  const agent = createClusterAgent(config);
  return { kube: new PluginClient(config, { timeoutMs, headers, agent }), namespace };
}
