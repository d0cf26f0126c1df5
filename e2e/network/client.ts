// Runs the operations on stdin once, and prints each value or error message. The tests start it on each runtime.
import dns from "node:dns";
import process from "node:process";
import { json } from "node:stream/consumers";
import type { AuthenticationSpec, TriggerAuthentication } from "../../engine/api/trigger-authentication.ts";
import { CloudCredentials } from "../../engine/credentials/cloud/credentials.ts";
import { Resolution } from "../../engine/credentials/resolution.ts";
import { runProviders } from "../../engine/credentials/resolve.ts";
import { setCaDirectories } from "../../engine/net/trust-store.ts";
import { readResult, type TriggerSpec } from "../harness/assertions/trigger-reader.ts";

export type Operation =
  TriggerSpec | { cloud: "aws" | "gcp" } | { kind: TriggerAuthentication["kind"]; spec: AuthenticationSpec };

export interface ClientInput {
  operations: Record<string, Operation>;
  /** Replaces DNS, so that no query leaves the process. */
  hosts?: Record<string, string[]>;
  caDirectories?: string[];
}

const TIMEOUT_MS = 60_000;
const policy = {
  clusterObjectNamespace: "keda",
  allowLinkLocal: false,
  timeoutMs: TIMEOUT_MS,
  identityAllowList: ["*"],
};
const { operations, hosts = {}, caDirectories = [] } = (await json(process.stdin)) as ClientInput;

function lookupHost(host: string, options: { all?: boolean }, callback: (...results: unknown[]) => void): void {
  const addresses = hosts[host] ?? (/^127\.[\d.]+$/.test(host) ? [host] : []);
  const found = addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
  if (!found[0]) setImmediate(callback, Object.assign(new Error("ENOTFOUND"), { code: "ENOTFOUND" }));
  else if (options.all) setImmediate(callback, null, found);
  else setImmediate(callback, null, found[0].address, found[0].family);
}

async function runOperation(operation: Operation): Promise<unknown> {
  if ("cloud" in operation) {
    const credentials = new CloudCredentials({ provider: operation.cloud }, "shop", policy);
    if (operation.cloud === "gcp") return credentials.getGcpAccessToken();
    return (await credentials.getAwsCredentials("eu-west-1", undefined, AbortSignal.timeout(TIMEOUT_MS))).accessKeyId;
  }
  if ("spec" in operation) {
    const trigger = { type: "redis", metadata: {}, authenticationRef: { name: "auth", kind: operation.kind } };
    const getAuthentication = () => ({ ...operation, metadata: { name: "auth" } }) as TriggerAuthentication;
    const secrets = { getSecret: async () => undefined, getConfigMap: async () => undefined };
    const resolution = new Resolution(
      { namespace: "shop", trigger, authParameters: [] },
      { secrets, getAuthentication, policy },
    );
    await runProviders(resolution);
    return resolution.trace.auth.get("password")?.result;
  }
  const result = await readResult(operation, { timeoutMs: TIMEOUT_MS });
  return result.ok ? result.value : result.error;
}

Object.assign(dns, { lookup: lookupHost });
setCaDirectories(caDirectories);
// One at a time, because loading every client at once can block the event loop past a connection timeout.
const results = await Array.fromAsync(Object.entries(operations), async ([name, operation]) => [
  name,
  await runOperation(operation).catch((error: Error) => error.message),
]);
process.stdout.write(JSON.stringify(Object.fromEntries(results)), () => process.exit(0));
