const PROVIDERS = ["local", "node", "k3d"] as const;

/**
 * Where tests run. `local`: processes on loopback, with no kubelet. `node`: a real kubelet and containerd in private
 * Linux namespaces. `k3d`: k3s and the brokers in Docker.
 */
export type Provider = (typeof PROVIDERS)[number];

function parseProvider(value = "local"): Provider {
  const match = PROVIDERS.find((name) => name === value);
  if (!match) throw new Error(`E2E_PROVIDER must be one of ${PROVIDERS.join(", ")}, got "${value}"`);
  return match;
}

export const provider: Provider = parseProvider(process.env.E2E_PROVIDER);

/** The providers of the suites that need or support containers. Every other suite runs on `local` only. */
const PROVIDERS_BY_SUITE: Record<string, readonly Provider[]> = {
  scenarios: PROVIDERS,
  lifecycle: ["node", "k3d"],
  node: ["node"],
};

/** Whether the selected provider runs the suite in the directory `e2e/<suite>`. */
export function supportsSuite(suite: string): boolean {
  return (PROVIDERS_BY_SUITE[suite] ?? ["local"]).includes(provider);
}
