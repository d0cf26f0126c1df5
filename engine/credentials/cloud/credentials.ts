// The only access to the controller's cloud identity. Each SDK loads on first use.
import type { PodIdentity } from "../../api/trigger-authentication.ts";
import { TriggerError } from "../../util/errors.ts";
import { assertIdentityAllowed, type CredentialPolicy } from "../policy.ts";
import type { AwsCredentials } from "./aws.ts";

/** Each method rejects unless `identity` is for its cloud and `namespace` is on the allow-list. */
export class CloudCredentials {
  /** Undefined if no `podIdentity` applies. */
  readonly provider: PodIdentity["provider"] | undefined;

  constructor(
    private readonly identity: PodIdentity | undefined,
    private readonly namespace: string,
    private readonly policy: Pick<CredentialPolicy, "identityAllowList" | "allowLinkLocal" | "timeoutMs">,
  ) {
    this.provider = identity?.provider;
  }

  /** The cache key of a client that uses these credentials. */
  toJSON(): unknown {
    return this.identity && [this.identity, this.namespace];
  }

  /** Without `roleArn`, returns the controller's own credentials. */
  async getAwsCredentials(region: string, roleArn: string | undefined, signal: AbortSignal): Promise<AwsCredentials> {
    const { externalID } = this.#authorize("aws", "aws-eks");
    return (await import("./aws.ts")).getAwsCredentials({ region, roleArn, externalID }, this.policy.timeoutMs, signal);
  }

  async getAzureAccessToken(resource: string, signal: AbortSignal): Promise<string> {
    const identity = this.#authorize("azure-workload");
    return (await import("./azure.ts")).getAzureAccessToken(identity, resource, this.policy, signal);
  }

  /** The token has the `cloud-platform` scope. */
  async getGcpAccessToken(): Promise<string> {
    this.#authorize("gcp");
    return (await import("./gcp.ts")).getGcpAccessToken();
  }

  async getGcpProjectId(): Promise<string> {
    this.#authorize("gcp");
    return (await import("./gcp.ts")).getGcpProjectId();
  }

  #authorize(...providers: PodIdentity["provider"][]): PodIdentity {
    if (!this.identity || !providers.includes(this.identity.provider))
      throw new TriggerError("invalid-config", `podIdentity.provider must be ${providers[0]}`);
    assertIdentityAllowed(this.identity, this.namespace, this.policy);
    return this.identity;
  }
}
