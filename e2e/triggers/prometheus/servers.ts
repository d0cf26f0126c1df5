import { SECRET_CANARY, type TriggerSpec } from "../../harness/assertions/trigger-reader.ts";
import { createCa } from "../../harness/pki.ts";
import { startPrometheus } from "../../servers/prometheus.ts";

export const [ca, otherCa] = await Promise.all([createCa(), createCa("another CA")]);
export const client = await ca.issueClient("by-certificate");
export const login = { username: "corp\\svc", password: `p#ss/w@rd${SECRET_CANARY}` };

export const [prometheus, securePrometheus] = await Promise.all([
  startPrometheus(),
  startPrometheus({ ca, users: { [login.username]: login.password }, prefix: "/store" }),
]);

type StringMap = Record<string, string>;

export function buildQueryTrigger(query: string, metadata: StringMap = {}, auth?: StringMap): TriggerSpec {
  return { type: "prometheus", metadata: { serverAddress: prometheus.url, query, threshold: "5", ...metadata }, auth };
}

export function buildSecureQuery(query: string, auth: StringMap = {}, metadata: StringMap = {}): TriggerSpec {
  const credentials = { ...login, ca: ca.cert, cert: client.cert, key: client.key, ...auth };
  return buildQueryTrigger(
    query,
    { serverAddress: securePrometheus.url, authModes: "tls,basic", ...metadata },
    credentials,
  );
}
