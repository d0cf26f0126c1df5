// The pods behind a Service, for a trigger that reads each of them.

export const ENDPOINT_SLICES = { apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", plural: "endpointslices" };

export interface EndpointSlice {
  endpoints?: { addresses: string[]; conditions?: { ready?: boolean }; targetRef?: { uid?: string } }[] | null;
  ports?: { port?: number }[] | null;
}

/** `url` for each ready pod, once. Its port is kept if the pods serve it, else the scheme's is used, as in KEDA. */
export function getPodUrls(url: URL, slices: EndpointSlice[]): URL[] {
  const schemePort = url.protocol === "https:" ? 443 : 80;
  const byPod = new Map<string, URL>();
  for (const { endpoints, ports } of slices) {
    const port = ports?.find((item) => item.port === Number(url.port))?.port ?? schemePort;
    for (const { addresses, conditions, targetRef } of endpoints ?? []) {
      if (conditions?.ready === false) continue;
      for (const host of addresses) {
        // A dual-stack pod is in two slices.
        const hostname = host.includes(":") ? `[${host}]` : host;
        byPod.getOrInsertComputed(targetRef?.uid ?? host, () => Object.assign(new URL(url), { hostname, port }));
      }
    }
  }
  return [...byPod.values()];
}
