// Amazon MSK's IAM listener, in front of a real broker: it terminates TLS, handles SASL and forwards the other requests.
// Signatures are verified as AWS documents Signature Version 4, without the signer that the engine uses.
import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { createServer } from "node:tls";
import { LOOPBACK, reservePort } from "../../harness/process/ports.ts";

export const MSK_REGION = "eu-west-1";
export const MSK_KEYS = { awsAccessKeyID: "static", awsSecretAccessKey: "CANARY-aws-secret" };
/** By access key. `web` is a role of the fake STS. */
const IDENTITIES: Record<string, { secret: string; sessionToken?: string }> = {
  [MSK_KEYS.awsAccessKeyID]: { secret: MSK_KEYS.awsSecretAccessKey },
  web: { secret: "secret", sessionToken: "session" },
};

const API_KEYS = { saslHandshake: 17, apiVersions: 18, saslAuthenticate: 36 };
const SASL_AUTHENTICATION_FAILED = 58;
/** Short, so that tests see sessions being renewed. The gateway does not enforce it. */
const SESSION_LIFETIME_MS = 2000;
const SIGNED_NAMES = [
  "Action",
  ...["Algorithm", "Credential", "Date", "Expires", "Security-Token", "SignedHeaders"].map((name) => `X-Amz-${name}`),
];

export interface MskGateway {
  port: number;
  /** Each successful authentication. */
  logins: { mechanism: string; accessKeyId: string }[];
}

type SignedFields = Record<string, string | undefined>;

const computeSha256 = (text: string): string => createHash("sha256").update(text).digest("hex");

/** `fields` has lower-case names. Returns the access key if the signature is valid for `host`. */
function verifySignature(host: string, fields: SignedFields): string | undefined {
  const [accessKeyId = "", day = ""] = fields["x-amz-credential"]?.split("/") ?? [];
  const identity = IDENTITIES[accessKeyId];
  if (!identity || identity.sessionToken !== fields["x-amz-security-token"]) return undefined;
  if (fields.action !== "kafka-cluster:Connect" || !fields["user-agent"]) return undefined;
  const query = SIGNED_NAMES.flatMap((name) => {
    const value = fields[name.toLowerCase()];
    return value === undefined ? [] : `${name}=${encodeURIComponent(value)}`;
  });
  const request = ["GET", "/", query.join("&"), `host:${host}\n`, "host", computeSha256("")].join("\n");
  const scope = [day, MSK_REGION, "kafka-cluster", "aws4_request"];
  const text = ["AWS4-HMAC-SHA256", fields["x-amz-date"], scope.join("/"), computeSha256(request)].join("\n");
  const signature = [...scope, text].reduce(
    (key, part) => createHmac("sha256", key).update(part).digest(),
    Buffer.from(`AWS4${identity.secret}`),
  );
  return signature.toString("hex") === fields["x-amz-signature"] ? accessKeyId : undefined;
}

function verifyPayload(mechanism: string, payload: string): string | undefined {
  if (mechanism === "AWS_MSK_IAM") {
    const fields: SignedFields = JSON.parse(payload);
    return fields.version === "2020_10_22" && fields.host === LOOPBACK ? verifySignature(LOOPBACK, fields) : undefined;
  }
  const url = new URL(Buffer.from(/auth=Bearer ([\w-]+)/.exec(payload)?.[1] ?? "", "base64url").toString());
  const fields = Object.fromEntries([...url.searchParams].map(([name, value]) => [name.toLowerCase(), value]));
  return verifySignature(`kafka.${MSK_REGION}.amazonaws.com`, fields);
}

function encodeInteger(value: number, byteCount: number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(BigInt(value));
  return bytes.subarray(8 - byteCount);
}

/** The body of a SaslAuthenticate response, with no message and no challenge. Version 2 has the flexible encoding. */
function encodeAuthenticateResponse(version: number, errorCode: number): Buffer[] {
  const [code, lifetime] = [encodeInteger(errorCode, 2), encodeInteger(SESSION_LIFETIME_MS, 8)];
  if (version < 2) return [code, encodeInteger(-1, 2), encodeInteger(0, 4), lifetime];
  return [Buffer.of(0), code, Buffer.of(0, 1), lifetime, Buffer.of(0)];
}

function serveClient(client: Socket, brokerPort: number, logins: MskGateway["logins"]): void {
  const broker = connect(brokerPort, LOOPBACK);
  for (const socket of [client, broker]) {
    socket.on("error", () => {}).on("close", () => [client.destroy(), broker.destroy()]);
  }
  broker.pipe(client);
  let mechanism = "";
  let isAuthenticated = false;
  let buffered = Buffer.alloc(0);

  function handleRequest(frame: Buffer): void {
    const [apiKey, version] = [frame.readInt16BE(4), frame.readInt16BE(6)];
    const body = frame.subarray(14 + frame.readInt16BE(12));
    const sendResponse = (parts: Buffer[]): void => {
      const response = Buffer.concat([frame.subarray(8, 12), ...parts]);
      client.write(Buffer.concat([encodeInteger(response.length, 4), response]));
    };
    if (apiKey === API_KEYS.saslHandshake) {
      mechanism = body.subarray(2).toString();
      sendResponse([encodeInteger(0, 2), encodeInteger(0, 4)]);
    } else if (apiKey === API_KEYS.saslAuthenticate) {
      const accessKeyId = verifyPayload(mechanism, body.subarray(version < 2 ? 4 : 0).toString());
      isAuthenticated = accessKeyId !== undefined;
      if (accessKeyId) logins.push({ mechanism, accessKeyId });
      sendResponse(encodeAuthenticateResponse(version, accessKeyId ? 0 : SASL_AUTHENTICATION_FAILED));
    } else if (isAuthenticated || apiKey === API_KEYS.apiVersions) broker.write(frame);
    else client.destroy();
  }

  client.on("data", (chunk: Buffer) => {
    buffered = Buffer.concat([buffered, chunk]);
    while (buffered.length >= 4 && buffered.length >= 4 + buffered.readInt32BE()) {
      const length = 4 + buffered.readInt32BE();
      handleRequest(buffered.subarray(0, length));
      buffered = buffered.subarray(length);
    }
  });
}

export async function startMskGateway(
  brokerPort: number,
  { cert, key }: { cert: string; key: string },
): Promise<MskGateway> {
  const gateway: MskGateway = { port: await reservePort(), logins: [] };
  const server = createServer({ cert, key }, (client) => serveClient(client, brokerPort, gateway.logins));
  await once(server.listen(gateway.port, LOOPBACK).unref(), "listening");
  return gateway;
}
