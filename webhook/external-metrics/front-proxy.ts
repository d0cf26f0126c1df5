// Identifies the caller. The API server passes the authenticated user in headers, which are trusted only with its
// front-proxy client certificate.
import type { IncomingMessage } from "node:http";
import type { TLSSocket } from "node:tls";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import type { KubeClient } from "../../engine/kube/client.ts";

export interface FrontProxy {
  ca: string;
  /** Empty: any certificate that the CA signed. */
  allowedNames: string[];
  userHeaders: string[];
  groupHeaders: string[];
  extraPrefixes: string[];
}

export interface Caller {
  user: string;
  groups: string[];
  extra: Record<string, string[]>;
}

export async function readFrontProxy(kube: KubeClient): Promise<FrontProxy> {
  const path = buildApiPath(API.ConfigMap, "kube-system", "extension-apiserver-authentication");
  const { data = {} } = await kube.get<{ data?: Record<string, string> }>(path);
  const ca = data["requestheader-client-ca-file"];
  if (!ca) throw new Error("--mode hpa needs the API server's aggregation layer, and it has no front-proxy CA");
  const getList = (key: string): string[] => JSON.parse(data[`requestheader-${key}`] ?? "[]") ?? [];
  const getHeaders = (key: string): string[] => getList(key).map((name) => name.toLowerCase());
  return {
    ca,
    allowedNames: getList("allowed-names"),
    userHeaders: getHeaders("username-headers"),
    groupHeaders: getHeaders("group-headers"),
    extraPrefixes: getHeaders("extra-headers-prefix"),
  };
}

function isFrontProxy(socket: TLSSocket, { allowedNames }: FrontProxy): boolean {
  const subject = socket.authorized ? socket.getPeerCertificate()?.subject : undefined;
  return subject !== undefined && (allowedNames.length === 0 || allowedNames.some((name) => name === subject.CN));
}

/** Undefined unless the request came through the API server. */
export function getCaller({ socket, rawHeaders }: IncomingMessage, proxy: FrontProxy): Caller | undefined {
  if (!isFrontProxy(socket as TLSSocket, proxy)) return undefined;
  // Raw, since joining repeated headers with commas would break up a group named like an LDAP entry.
  const pairs = rawHeaders.flatMap((name, index) => (index % 2 ? [] : [[name.toLowerCase(), rawHeaders[index + 1]]]));
  const headers = Map.groupBy(pairs as [name: string, value: string][], ([name]) => name);
  const getValues = (name: string): string[] => headers.get(name)?.map(([, value]) => value) ?? [];
  const [user] = proxy.userHeaders.flatMap(getValues);
  if (!user) return undefined;
  const extra = proxy.extraPrefixes.flatMap((prefix) =>
    [...headers.keys()]
      .filter((name) => name.startsWith(prefix))
      .map((name) => [decodeURIComponent(name.slice(prefix.length)), getValues(name)]),
  );
  return { user, groups: proxy.groupHeaders.flatMap(getValues), extra: Object.fromEntries(extra) };
}
