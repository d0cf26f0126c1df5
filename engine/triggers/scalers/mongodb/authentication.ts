// MongoDB's login mechanisms. SCRAM is RFC 5802.
import { createHash, createHmac, pbkdf2, randomBytes } from "node:crypto";
import { promisify } from "node:util";
import { Binary, type Document } from "bson";
import { TriggerError } from "../../../util/errors.ts";
import type { ByteStream } from "../../clients/byte-stream.ts";
import type { MongoSettings } from "./connection-string.ts";
import { runCommand } from "./wire.ts";

const MIN_ITERATIONS = 4096;
/** The server chooses the count, and so how much of the controller's CPU a login takes. */
const MAX_ITERATIONS = 1_000_000;

export function getAuthSource({ options, database }: MongoSettings): string {
  return options.authsource || database || "admin";
}

function toPayload(text: string): Binary {
  return new Binary(Buffer.from(text));
}

function readPayload({ payload }: Document): string {
  return payload instanceof Binary ? payload.toString("utf8") : "";
}

async function runScram(stream: ByteStream, settings: MongoSettings, mechanism: string): Promise<void> {
  const { username, password } = settings;
  const [algorithm, keyLength] = mechanism === "SCRAM-SHA-1" ? ["sha1", 20] : ["sha256", 32];
  const computeHmac = (key: Buffer, text: string): Buffer => createHmac(algorithm, key).update(text).digest();
  const $db = getAuthSource(settings);
  const clientNonce = randomBytes(24).toString("base64");
  const clientFirst = `n=${username.replaceAll("=", "=3D").replaceAll(",", "=2C")},r=${clientNonce}`;
  const options = { skipEmptyExchange: true };
  const start = { saslStart: 1, mechanism, payload: toPayload(`n,,${clientFirst}`), options, $db };
  const challenge = await runCommand(stream, start);

  const serverFirst = readPayload(challenge);
  const [, nonce = "", salt = "", count] = /^r=([^,]+),s=([^,]+),i=(\d+)/.exec(serverFirst) ?? [];
  const iterations = Number(count);
  if (!nonce.startsWith(clientNonce) || iterations < MIN_ITERATIONS || iterations > MAX_ITERATIONS)
    throw stream.rejectResponse();
  const secret =
    algorithm === "sha1"
      ? createHash("md5").update(`${username}:mongo:${password}`).digest("hex")
      : password.normalize("NFKC");
  const saltedPassword = await promisify(pbkdf2)(secret, Buffer.from(salt, "base64"), iterations, keyLength, algorithm);
  const clientKey = computeHmac(saltedPassword, "Client Key");
  const clientFinal = `c=biws,r=${nonce}`;
  const transcript = `${clientFirst},${serverFirst},${clientFinal}`;
  const signature = computeHmac(createHash(algorithm).update(clientKey).digest(), transcript);
  const proof = Buffer.from(clientKey.map((byte, index) => byte ^ (signature[index] as number))).toString("base64");
  const continueExchange = (text: string): Promise<Document> =>
    runCommand(stream, { saslContinue: 1, conversationId: challenge.conversationId, payload: toPayload(text), $db });

  const outcome = await continueExchange(`${clientFinal},p=${proof}`);
  const expected = computeHmac(computeHmac(saltedPassword, "Server Key"), transcript).toString("base64");
  if (readPayload(outcome).split(",")[0] !== `v=${expected}`)
    throw new TriggerError("unauthenticated", `${stream.endpoint} sent an invalid SCRAM server signature`);
  if (!outcome.done) await continueExchange("");
}

/** `hello` is the server's reply to a handshake that requested `saslSupportedMechs`. */
export async function authenticate(stream: ByteStream, settings: MongoSettings, hello: Document): Promise<void> {
  const { username, password, options } = settings;
  const hasSha256 = [hello.saslSupportedMechs].flat().includes("SCRAM-SHA-256");
  const mechanism = options.authmechanism?.toUpperCase() || (hasSha256 ? "SCRAM-SHA-256" : "SCRAM-SHA-1");
  if (mechanism === "MONGODB-X509") {
    await runCommand(stream, { authenticate: 1, mechanism, ...(username && { user: username }), $db: "$external" });
  } else if (mechanism === "PLAIN") {
    const $db = options.authsource || settings.database || "$external";
    await runCommand(stream, { saslStart: 1, mechanism, payload: toPayload(`\0${username}\0${password}`), $db });
  } else if (username) await runScram(stream, settings, mechanism);
}
