// Amazon MSK's IAM authentication: a presigned request for kafka-cluster:Connect, in either of two SASL mechanisms.
import type { Connection } from "@platformatic/kafka";
import { saslAuthenticateV1, saslHandshakeV1 } from "@platformatic/kafka/apis";
import { type Address, formatAddress } from "../../../net/address.ts";
import { VERSION } from "../../../util/version.ts";
import type { ScalerContext } from "../../definition.ts";
import { getAwsCredentials } from "../../parameters/aws.ts";
import type { KafkaValues } from "./parameters.ts";

const EXPIRY_SECONDS = 900;
const PAYLOAD_VERSION = "2020_10_22";
const USER_AGENT = `keda-ts/${VERSION}`;

async function presignConnect(host: string, values: KafkaValues, context: ScalerContext): Promise<URL> {
  const { awsRegion: region = "" } = values;
  const { presignAwsUrl } = await import("../../../credentials/cloud/aws-signer.ts");
  const credentials = await getAwsCredentials({ ...values, awsRegion: region }, context);
  const url = new URL(`https://${host}/?Action=kafka-cluster:Connect`);
  return presignAwsUrl(url, { service: "kafka-cluster", region, credentials }, EXPIRY_SECONDS);
}

/** The token for OAUTHBEARER. The URL in it is never requested. */
export async function createMskToken(values: KafkaValues, context: ScalerContext): Promise<string> {
  const url = await presignConnect(`kafka.${values.awsRegion}.amazonaws.com`, values, context);
  url.searchParams.set("User-Agent", USER_AGENT);
  return Buffer.from(url.href).toString("base64url");
}

/** The AWS_MSK_IAM mechanism, which the client library lacks. Returns the session's lifetime in ms, or 0 for no limit. */
export async function authenticateWithMskIam(
  connection: Connection,
  broker: Address,
  values: KafkaValues,
  context: ScalerContext,
): Promise<number> {
  const { hostname: host, searchParams } = await presignConnect(
    new URL(`https://${formatAddress(broker)}`).hostname,
    values,
    context,
  );
  const fields = Object.fromEntries([...searchParams].map(([name, value]) => [name.toLowerCase(), value]));
  const payload = JSON.stringify({ version: PAYLOAD_VERSION, host, "user-agent": USER_AGENT, ...fields });
  await saslHandshakeV1.api.async(connection, "AWS_MSK_IAM");
  const { sessionLifetimeMs } = await saslAuthenticateV1.api.async(connection, Buffer.from(payload));
  return Number(sessionLifetimeMs);
}
