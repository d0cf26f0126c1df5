import { AGENT_OPTIONS, KubeClient } from "../../engine/kube/client.ts";
import { type KubeConfigOptions, loadKubeConfig } from "../../engine/kube/kubeconfig.ts";
import { parseProxyUrl } from "../../engine/net/proxy.ts";
import { createProxyAgent } from "../../engine/net/proxy-agent.ts";

/** Uses the kubeconfig's `proxy-url`. The proxy variables apply to sources only. */
export function createKubeClient(options: KubeConfigOptions): KubeClient {
  const config = loadKubeConfig(options);
  const { server, proxyUrl } = config.getCurrentCluster();
  if (!proxyUrl) return new KubeClient(config);
  const route = { origin: new URL(server), proxy: parseProxyUrl(proxyUrl, "proxy-url"), allowLinkLocal: true };
  return new KubeClient(config, { agent: createProxyAgent(route, AGENT_OPTIONS) });
}
