// The login and SQL batch messages of TDS 7.4, from Microsoft's MS-TDS specification.
import { once } from "node:events";
import { connect, createServer, type Server, type Socket } from "node:net";
import tls from "node:tls";
import type { KeyPair } from "../../harness/pki.ts";
import { LOOPBACK, reservePort } from "../../harness/process/ports.ts";

export interface SqlLogin {
  user: string;
  password: string;
  database: string;
  /** The Entra ID access token. */
  token?: string;
  isEncrypted: boolean;
}

/** Rows of floats, or an error number. The error's message is `message`. */
export type SqlResult = (number | null)[][] | { number: number; message: string };

export interface SqlServerOptions {
  /** With a certificate, the server requires encryption. Without one, it does not support it. */
  tls?: KeyPair;
  /** A number redirects the client to that port, as Azure's gateway does. */
  checkLogin(login: SqlLogin): boolean | number;
  results: Record<string, SqlResult>;
}

const PACKETS = { batch: 1, result: 4, login: 16, prelogin: 18 };
const FEDAUTH_FEATURE = 2;

function encodeInteger(value: number, size: number): Buffer {
  const bytes = Buffer.alloc(size);
  bytes.writeUIntLE(value, 0, size);
  return bytes;
}

function encodeText(text: string, lengthSize = 1): Buffer {
  return Buffer.concat([encodeInteger(text.length, lengthSize), Buffer.from(text, "utf16le")]);
}

function withLength(...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  return Buffer.concat([encodeInteger(body.length, 2), body]);
}

function encodeToken(type: number, ...parts: Buffer[]): Buffer {
  return Buffer.concat([Buffer.of(type), withLength(...parts)]);
}

function encodeDone(status = 0): Buffer {
  return Buffer.concat([Buffer.of(0xfd, status), Buffer.alloc(11)]);
}

function encodeError(number: number, message: string): Buffer[] {
  const fields = [encodeInteger(number, 4), Buffer.of(1, 16), encodeText(message, 2), Buffer.alloc(6)];
  return [encodeToken(0xaa, ...fields), encodeDone(2)];
}

function encodePacket(type: number, parts: Buffer[]): Buffer {
  const packet = Buffer.concat([Buffer.of(type, 1, 0, 0, 0, 0, 1, 0), ...parts]);
  packet.writeUInt16BE(packet.length, 2);
  return packet;
}

function encodeResult(result: SqlResult | undefined): Buffer[] {
  if (!result) return [encodeDone()];
  if (!Array.isArray(result)) return encodeError(result.number, result.message);
  const columnCount = result[0]?.length ?? 1;
  const nullableFloat = Buffer.of(0, 0, 0, 0, 1, 0, 0x6d, 8, 0);
  const encodeCell = (cell: number | null): Buffer =>
    cell === null ? Buffer.of(0) : Buffer.concat([Buffer.of(8), Buffer.from(Float64Array.of(cell).buffer)]);
  const rows = result.flatMap((row) => [Buffer.of(0xd1), ...row.map(encodeCell)]);
  return [
    Buffer.of(0x81),
    encodeInteger(columnCount, 2),
    ...Array(columnCount).fill(nullableFloat),
    ...rows,
    encodeDone(),
  ];
}

function parseLogin(body: Buffer, isEncrypted: boolean): SqlLogin {
  const getField = (offset: number): Buffer =>
    body.subarray(body.readUInt16LE(offset)).subarray(0, 2 * body.readUInt16LE(offset + 2));
  const password = Buffer.from(getField(44).map((byte) => ((byte ^ 0xa5) >> 4) | ((byte ^ 0xa5) << 4)));
  let token: string | undefined;
  const hasFeatures = body.readUInt8(27) & 0x10;
  let offset = hasFeatures ? body.readUInt32LE(body.readUInt16LE(56)) : body.length;
  for (; (body[offset] ?? 0xff) !== 0xff; offset += 5 + body.readUInt32LE(offset + 1)) {
    if (body[offset] === FEDAUTH_FEATURE)
      token = body.toString("utf16le", offset + 10, offset + 10 + body.readUInt32LE(offset + 6));
  }
  const [user, database] = [getField(40).toString("utf16le"), getField(68).toString("utf16le")];
  return { user, password: password.toString("utf16le"), database, token, isEncrypted };
}

function encodeLoginResponse(login: SqlLogin, outcome: boolean | number): Buffer[] {
  if (!outcome) return encodeError(18_456, `Login failed for user '${login.user}' with ${login.password}.`);
  const acknowledgement = encodeToken(0xad, Buffer.of(1, 0x74, 0, 0, 4), encodeText("Fake"), Buffer.of(16, 0, 0, 0));
  const features = login.token ? [Buffer.of(0xae, FEDAUTH_FEATURE, 0, 0, 0, 0, 0xff)] : [];
  if (outcome === true) return [acknowledgement, ...features, encodeDone()];
  const route = withLength(Buffer.of(0), encodeInteger(outcome, 2), encodeText(LOOPBACK, 2));
  return [acknowledgement, ...features, encodeToken(0xe3, Buffer.of(20), route, Buffer.of(0, 0)), encodeDone()];
}

/** With `onTlsRecord`, the first bytes that are not a PRELOGIN packet, and all later ones, are passed to it. */
function readPackets(
  socket: Socket,
  onPacket: (type: number, body: Buffer) => void,
  onTlsRecord?: (bytes: Buffer) => void,
): void {
  let pending = Buffer.alloc(0);
  let isTls = false;
  socket
    .on("error", () => {})
    .on("data", (chunk: Buffer) => {
      pending = Buffer.concat([pending, chunk]);
      while (pending.length >= 8 || (isTls && pending.length > 0)) {
        isTls ||= onTlsRecord !== undefined && pending[0] !== PACKETS.prelogin;
        const length = isTls ? pending.length : Math.max(8, pending.readUInt16BE(2));
        if (pending.length < length) return;
        const packet = pending.subarray(0, length);
        pending = pending.subarray(length);
        if (isTls) onTlsRecord?.(packet);
        else onPacket(packet.readUInt8(), packet.subarray(8));
      }
    });
}

function encodePrelogin(encryption: number): Buffer {
  // The version, the encryption mode and FEDAUTHREQUIRED.
  const options = Buffer.of(0, 0, 16, 0, 6, 1, 0, 22, 0, 1, 6, 0, 23, 0, 1, 0xff);
  return encodePacket(PACKETS.result, [options, Buffer.of(16, 0, 0, 0, 0, 0, encryption, 1)]);
}

function serveSession(socket: Socket, { checkLogin, results, tls: keyPair }: SqlServerOptions): void {
  readPackets(socket, (type, body) => {
    if (type === PACKETS.prelogin) socket.write(encodePrelogin(2));
    if (type === PACKETS.login) {
      const login = parseLogin(body, keyPair !== undefined);
      socket.write(encodePacket(PACKETS.result, encodeLoginResponse(login, checkLogin(login))));
    }
    if (type === PACKETS.batch) {
      const sql = body.toString("utf16le", body.readUInt32LE());
      socket.write(encodePacket(PACKETS.result, encodeResult(results[sql])));
    }
  });
}

/** Whether `bytes` ends with ServerHelloDone, or with the Finished record that follows ChangeCipherSpec. */
function isCompleteFlight(bytes: Buffer): boolean {
  const types: number[] = [];
  let offset = 0;
  for (; offset + 5 <= bytes.length; offset += 5 + bytes.readUInt16BE(offset + 3)) types.push(bytes.readUInt8(offset));
  return offset === bytes.length && (types.at(-2) === 20 || bytes.readUInt32BE(offset - 4) === 0x0e00_0000);
}

/** TDS 7 wraps the TLS handshake in PRELOGIN packets. This relays it, and then the TLS records, to a TLS server. */
function relayTls(socket: Socket, tlsPort: number): void {
  const upstream = connect(tlsPort, LOOPBACK).on("error", () => {});
  let [hasPrelogin, isEstablished, flight] = [false, false, Buffer.alloc(0)];
  upstream
    .on("close", () => socket.destroy())
    .on("data", (chunk: Buffer) => {
      flight = Buffer.concat([flight, chunk]);
      if (!isEstablished && !isCompleteFlight(flight)) return;
      socket.write(isEstablished ? flight : encodePacket(PACKETS.prelogin, [flight]));
      flight = Buffer.alloc(0);
    });
  const onPrelogin = (_: number, body: Buffer): void => {
    if (hasPrelogin) upstream.write(body);
    else socket.write(encodePrelogin(3));
    hasPrelogin = true;
  };
  readPackets(
    socket.on("close", () => upstream.destroy()),
    onPrelogin,
    (bytes) => {
      isEstablished = true;
      upstream.write(bytes);
    },
  );
}

async function listenOnLoopback(server: Server): Promise<number> {
  const port = await reservePort();
  await once(server.listen(port, LOOPBACK).unref(), "listening");
  return port;
}

/** Returns the port. */
export async function startSqlServer(options: SqlServerOptions): Promise<number> {
  const onConnection = (socket: Socket): void => serveSession(socket, options);
  if (!options.tls) return listenOnLoopback(createServer(onConnection));
  const { cert, key } = options.tls;
  const tlsServer = tls.createServer({ cert, key, maxVersion: "TLSv1.2" }, onConnection).on("tlsClientError", () => {});
  const tlsPort = await listenOnLoopback(tlsServer);
  return listenOnLoopback(createServer((socket) => relayTls(socket, tlsPort)));
}
