// AWS STS's AssumeRole and AssumeRoleWithWebIdentity as in its API reference.
import { writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createScratchDir } from "../../harness/process/cleanup.ts";
import { type FakeResponse, type FakeServer, startFakeServer } from "./http-server.ts";

export interface FakeSts extends FakeServer {
  /** What EKS would put in the controller's environment, and settings that keep the SDK off the metadata service. */
  env: Record<string, string>;
}

export const EXTERNAL_ID = "agreed";
const WEB_TOKEN = "web-identity-token";
/** Above the minimum timeout of an STS request. */
const SLOW_ROLE_DELAY_MS = 5500;
const XML_NAMESPACE = 'xmlns="https://sts.amazonaws.com/doc/2011-06-15/"';
/** By role: the status and error code of the web identity response. */
const WEB_IDENTITY_FAILURES = new Map<string, [status: number, code: string]>([
  ["throttled", [400, "Throttling"]],
  ["idp-outage", [400, "IDPCommunicationError"]],
  ["sts-outage", [503, "ServiceUnavailable"]],
]);

function buildErrorResponse(status: number, code: string): FakeResponse {
  const error = `<Type>${status < 500 ? "Sender" : "Receiver"}</Type><Code>${code}</Code><Message>CANARY</Message>`;
  return { status, body: `<ErrorResponse ${XML_NAMESPACE}><Error>${error}</Error></ErrorResponse>` };
}

export const buildRoleArn = (name: string): string => `arn:aws:iam::000000000000:role/${name}`;

/**
 * Roles `controller`, `web` and `slow` trust the controller's ServiceAccount. `chained` trusts the role `controller`,
 * with `EXTERNAL_ID`. A role's access key is its name. For `corrupt`, the web identity response is invalid.
 */
export async function startSts(): Promise<FakeSts> {
  const server = await startFakeServer(async ({ body, headers }) => {
    const form = new URLSearchParams(body);
    const [action, role = ""] = [form.get("Action"), form.get("RoleArn")?.split("/")[1]];
    if (role === "slow") await sleep(SLOW_ROLE_DELAY_MS);
    if (role === "corrupt" && action !== "AssumeRole") return { headers: { "content-encoding": "gzip" }, body: "text" };
    const failure = WEB_IDENTITY_FAILURES.get(role);
    if (failure && action !== "AssumeRole") return buildErrorResponse(...failure);
    const isTrusted =
      action === "AssumeRole"
        ? role === "chained" &&
          form.get("ExternalId") === EXTERNAL_ID &&
          headers.authorization?.includes("=controller/")
        : ["controller", "web", "slow"].includes(role) && form.get("WebIdentityToken") === WEB_TOKEN;
    if (!isTrusted) return buildErrorResponse(403, "AccessDenied");
    const expiration = new Date(Date.now() + 3_600_000).toISOString();
    const keys = `<AccessKeyId>${role}</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>`;
    const credentials = `${keys}<SessionToken>session</SessionToken><Expiration>${expiration}</Expiration>`;
    return {
      body: `<${action}Response ${XML_NAMESPACE}><${action}Result><Credentials>${credentials}</Credentials></${action}Result></${action}Response>`,
    };
  });
  const file = join(createScratchDir("aws"), "token");
  writeFileSync(file, WEB_TOKEN);
  const env = {
    AWS_ENDPOINT_URL_STS: server.url,
    AWS_ROLE_ARN: buildRoleArn("controller"),
    AWS_WEB_IDENTITY_TOKEN_FILE: file,
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_ACCESS_KEY_ID: "",
    AWS_PROFILE: "",
    AWS_CONTAINER_CREDENTIALS_FULL_URI: "",
    AWS_CONTAINER_CREDENTIALS_RELATIVE_URI: "",
  };
  return { ...server, env };
}
