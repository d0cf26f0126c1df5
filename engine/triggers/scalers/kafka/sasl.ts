import type { SASLOptions } from "@platformatic/kafka";
import { getOAuth2Token } from "../../../credentials/providers/oauth2.ts";
import { TriggerError } from "../../../util/errors.ts";
import type { ScalerContext } from "../../definition.ts";
import type { BrokerOptions } from "./brokers.ts";
import { authenticateWithMskIam, createMskToken } from "./msk-iam.ts";
import { type KafkaValues, usesMskIam } from "./parameters.ts";
import { GSSAPI_UNSUPPORTED } from "./validate.ts";

function buildOAuthBearerOptions(values: KafkaValues, context: ScalerContext): SASLOptions {
  const { username: clientId = "", password: clientSecret = "", scopes, ca } = values;
  const { timeoutMs, allowLinkLocal } = context;
  const client = { tokenUrl: String(values.oauthTokenEndpointUri), clientId, clientSecret, scopes, tls: { ca } };
  const source = usesMskIam(values)
    ? { token: () => createMskToken(values, context) }
    : {
        token: () => getOAuth2Token(client, { allowLinkLocal }, AbortSignal.timeout(timeoutMs)),
        oauthBearerExtensions: values.oauthExtensions,
      };
  return {
    mechanism: "OAUTHBEARER",
    ...source,
    // A broker rejects a token with a challenge, and not with an error code (RFC 7628).
    authBytesValidator: (challenge, done) => done(challenge.length > 0 ? new Error("token rejected") : null, challenge),
  };
}

/** Everything that `buildSaslOptions` depends on, for a cache key. */
export function getSaslSettings(values: KafkaValues, { credentials }: ScalerContext): unknown[] {
  const { sasl, username, password, oauthTokenEndpointUri, scopes, oauthExtensions } = values;
  if (!usesMskIam(values)) return [sasl, username, password, oauthTokenEndpointUri, scopes, oauthExtensions];
  const { awsRegion, awsAccessKeyID, awsSecretAccessKey, awsSessionToken, awsRoleArn } = values;
  return [sasl, { awsRegion, awsAccessKeyID, awsSecretAccessKey, awsSessionToken, awsRoleArn, credentials }];
}

export function buildSaslOptions(
  values: KafkaValues,
  context: ScalerContext,
): Pick<BrokerOptions, "sasl" | "authenticate"> {
  const { username, password } = values;
  switch (values.sasl) {
    case "none":
      return {};
    case "plaintext":
      return { sasl: { mechanism: "PLAIN", username, password } };
    case "scram_sha256":
      return { sasl: { mechanism: "SCRAM-SHA-256", username, password } };
    case "scram_sha512":
      return { sasl: { mechanism: "SCRAM-SHA-512", username, password } };
    case "oauthbearer":
      return { sasl: buildOAuthBearerOptions(values, context) };
    case "aws_msk_iam":
      return { authenticate: (connection, broker) => authenticateWithMskIam(connection, broker, values, context) };
    case "gssapi":
      throw new TriggerError("invalid-config", GSSAPI_UNSUPPORTED);
  }
}
