// OP_MSG commands. docs/architecture.md says why the official driver is not used.
import { type Document, deserialize, serialize } from "bson";
import { TriggerError, type TriggerErrorCode } from "../../../util/errors.ts";
import type { ByteStream } from "../../clients/byte-stream.ts";

const OP_MSG = 2013;
const HEADER_LENGTH = 16;
/** The flag bits, and the kind of the only section. */
const PREFIX_LENGTH = 5;

const SERVER_ERRORS: Record<number, [code: TriggerErrorCode, description: string, remediation: string]> = {
  2: ["invalid-config", "rejected the filter", "check the operators in query"],
  13: ["forbidden", "denied access to the collection", "set a user with the read role on dbName"],
  18: ["unauthenticated", "rejected the login", "check the user, password and authSource"],
  50: ["timeout", "did not finish the count in time", "add an index for the filter"],
  73: ["invalid-config", "rejected the database or collection name", "check dbName and collection"],
  334: ["unauthenticated", "does not offer the authentication mechanism", "check authMechanism"],
  8000: ["unauthenticated", "rejected the login or its permissions", "check the Atlas database user"],
};

/** Omits `errmsg`, which may quote documents. */
function createCommandError(endpoint: string, reply: Document): TriggerError {
  const number = Number(reply.code);
  const [code, description, remediation] = SERVER_ERRORS[number] ?? ["unavailable", `returned error ${number}`];
  return new TriggerError(code, `${endpoint} ${description}`, { remediation });
}

/** Throws a `TriggerError` unless the reply is `ok`. */
export async function runCommand(stream: ByteStream, command: Document): Promise<Document> {
  const request = Buffer.concat([Buffer.alloc(HEADER_LENGTH + PREFIX_LENGTH), serialize(command)]);
  request.writeInt32LE(request.length, 0);
  request.writeInt32LE(OP_MSG, 12);
  stream.write(request);
  const header = await stream.read(HEADER_LENGTH);
  const bodyLength = header.readInt32LE(0) - HEADER_LENGTH;
  if (header.readInt32LE(12) !== OP_MSG || bodyLength < PREFIX_LENGTH) throw stream.rejectResponse();
  const body = (await stream.read(bodyLength)).subarray(PREFIX_LENGTH);
  let reply: Document;
  try {
    reply = deserialize(body, { bsonRegExp: true, allowObjectSmallerThanBufferSize: true });
  } catch {
    throw stream.rejectResponse();
  }
  if (!reply.ok) throw createCommandError(stream.endpoint, reply);
  return reply;
}
