// The controller's AWS identity, and roles that it assumes. Call through `CloudCredentials`.
import process from "node:process";
import { fromNodeProviderChain, fromTemporaryCredentials, fromTokenFile } from "@aws-sdk/credential-providers";
import { sendOnce } from "../../net/http.ts";
import { classifyNetworkError } from "../../net/network-error.ts";
import { TriggerError } from "../../util/errors.ts";
import { ExpiringCache, withTtl } from "../../util/expiring-cache.ts";

export interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration?: Date;
}

type AwsRole = { region: string; roleArn?: string; externalID?: string };

/** Trust policies written for KEDA may require its session name. */
const SESSION_NAME = "KEDA";
const DEFAULT_TTL_MS = 900_000;
const MIN_STS_TIMEOUT_MS = 5000;

const credentialCache = new ExpiringCache<AwsCredentials>();

/** `timeoutMs` can raise the timeout of each request to STS. */
export async function getAwsCredentials(
  role: AwsRole,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<AwsCredentials> {
  const { value } = await credentialCache.get(role, signal, async () => {
    const issued = await fetchCredentials(role, Math.max(timeoutMs, MIN_STS_TIMEOUT_MS)).catch((error: Error) => {
      throw classifyTransientError(error) ?? classifyNetworkError("AWS STS", error) ?? toTriggerError(role, error);
    });
    return withTtl(issued, issued.expiration ? issued.expiration.getTime() - Date.now() : DEFAULT_TTL_MS);
  });
  return value;
}

type SignedRequest = Record<"protocol" | "hostname" | "path", string> & {
  port?: number;
  headers: Record<string, string>;
  body: string | Uint8Array;
};

/** Replaces the SDK's transport, which has no proxy support and its own trust store. */
async function sendStsRequest(signed: SignedRequest, timeoutMs: number): Promise<object> {
  const { protocol, hostname, port, path, headers, body } = signed;
  const url = new URL(`${protocol}//${hostname}:${port ?? ""}${path}`);
  const request = { url, headers, body: Buffer.from(body).toString(), hasSecretBody: true };
  const response = await sendOnce(request, { allowLinkLocal: true }, AbortSignal.timeout(timeoutMs)).catch(
    (error: unknown) => {
      throw error instanceof TriggerError ? error : new TriggerError("timeout", "AWS STS did not respond in time");
    },
  );
  return { response: { statusCode: response.status, headers: response.headers, body: Buffer.from(response.body) } };
}

async function fetchCredentials({ region, roleArn, externalID }: AwsRole, timeoutMs: number): Promise<AwsCredentials> {
  const requestHandler = { handle: (request: SignedRequest) => sendStsRequest(request, timeoutMs) };
  const clientConfig = { region, maxAttempts: 1, requestHandler };
  const masterCredentials = fromNodeProviderChain({ clientConfig });
  if (!roleArn) return masterCredentials();
  const params = { RoleArn: roleArn, RoleSessionName: SESSION_NAME, ExternalId: externalID };
  const assume = fromTemporaryCredentials({ params, masterCredentials, clientConfig });
  if (!process.env.AWS_WEB_IDENTITY_TOKEN_FILE) return assume();
  // A role may trust the controller's ServiceAccount, or the controller's own role.
  return fromTokenFile({ roleArn, roleSessionName: SESSION_NAME, clientConfig })().catch((cause: unknown) =>
    // If STS did not decide on the first request, a denial of the second says nothing about the trust policy.
    assume().catch((error: unknown) =>
      Promise.reject(cause instanceof TriggerError ? cause : (classifyTransientError(cause) ?? error)),
    ),
  );
}

/** Undefined unless `error` is a response of STS that may differ for the same request later. */
function classifyTransientError(error: unknown): TriggerError | undefined {
  const { name = "", $metadata } = error as { name?: string; $metadata?: { httpStatusCode?: number } };
  const status = $metadata?.httpStatusCode ?? 0;
  if (name.startsWith("Throttling") || status === 429)
    return new TriggerError("rate-limited", "AWS STS throttled the request");
  if (name.startsWith("IDPCommunicationError"))
    return new TriggerError("unavailable", "AWS STS cannot reach the cluster's OIDC provider");
  return status >= 500 ? new TriggerError("unavailable", `AWS STS returned ${status}`) : undefined;
}

function toTriggerError({ roleArn }: AwsRole, { name }: Error): TriggerError {
  if (name === "CredentialsProviderError") {
    const remediation = "assign a role to its ServiceAccount, with IRSA or EKS Pod Identity";
    return new TriggerError("unauthenticated", "the controller has no AWS identity", { remediation });
  }
  const code = /^[A-Za-z]{1,60}$/.test(name) ? name : "rejected";
  return new TriggerError("forbidden", `the controller cannot assume ${roleArn ?? "its own AWS role"} (${code})`, {
    remediation: "check that the role's trust policy names the controller",
  });
}
