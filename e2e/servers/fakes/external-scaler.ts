// An external scaler that writes protobuf by hand, so that it shares no descriptor, and no mistake, with the client.
import { promisify } from "node:util";
import { Server, ServerCredentials, type ServerWritableStream, type sendUnaryData, type status } from "@grpc/grpc-js";
import type { CertificateAuthority } from "../../harness/pki.ts";
import { LOOPBACK, reservePort } from "../../harness/process/ports.ts";

/** The scaler's responses for one object. An integer is encoded in the protocol's deprecated int64 field. */
export interface ScriptedResponses {
  active: boolean;
  metrics: Record<string, { target: number; values: number[] }>;
  failure?: { code: status; details: string };
  /** Filled in from the last request. */
  seen?: { namespace: string; metadata: Record<string, string> };
}

export interface ExternalScaler {
  port: number;
  address: string;
  /** By the name of the requesting object. */
  scripts: Map<string, ScriptedResponses>;
  streams(name: string): { push(isActive: boolean): void; end(): void }[];
}

function encodeVarint(value: number): number[] {
  return value < 128 ? [value] : [(value % 128) + 128, ...encodeVarint(Math.floor(value / 128))];
}

function encodeDelimited(field: number, bytes: Buffer): Buffer {
  return Buffer.concat([Buffer.from([field * 8 + 2, ...encodeVarint(bytes.length)]), bytes]);
}

/** An item of a response's list: a name, then an int64 or a double. */
function encodeNamedNumber(name: string, value: number): Buffer {
  const number = Number.isInteger(value)
    ? [2 * 8, ...encodeVarint(value)]
    : [3 * 8 + 1, ...new Uint8Array(Float64Array.of(value).buffer)];
  return encodeDelimited(1, Buffer.concat([encodeDelimited(1, Buffer.from(name)), Buffer.from(number)]));
}

function encodeActivity(isActive: boolean): Buffer {
  return Buffer.from(isActive ? [8, 1] : []);
}

/** Every field of a request is length-delimited. */
function decodeFields(message: Buffer, fieldNumber: number): Buffer[] {
  const found: Buffer[] = [];
  for (let at = 0; at < message.length;) {
    const field = message.readUInt8(at++) >> 3;
    let length = 0;
    for (let shift = 0, byte = 128; byte >= 128; shift += 7) {
      byte = message.readUInt8(at++);
      length += (byte % 128) << shift;
    }
    if (field === fieldNumber) found.push(message.subarray(at, at + length));
    at += length;
  }
  return found;
}

function decodeText(message: Buffer, field: number): string {
  return decodeFields(message, field).join();
}

/** With `ca`, it serves TLS for 127.0.0.1 only and requires a client certificate. */
export async function startExternalScaler(ca?: CertificateAuthority): Promise<ExternalScaler> {
  const scripts = new Map<string, ScriptedResponses>();
  const streams = new Set<ServerWritableStream<Buffer, Buffer>>();
  const server = new Server();
  const keepBytes = (bytes: Buffer): Buffer => bytes;

  function serveMethod(method: string, response: (script: ScriptedResponses, request: Buffer) => Buffer): void {
    const handleCall = ({ request }: { request: Buffer }, done: sendUnaryData<Buffer>): void => {
      const ref = method === "GetMetrics" ? Buffer.concat(decodeFields(request, 1)) : request;
      const script = scripts.get(decodeText(ref, 1)) ?? { active: false, metrics: {} };
      const metadata = Object.fromEntries(
        decodeFields(ref, 3).map((entry) => [decodeText(entry, 1), decodeText(entry, 2)]),
      );
      script.seen = { namespace: decodeText(ref, 2), metadata };
      done(script.failure ?? null, response(script, request));
    };
    server.register(`/externalscaler.ExternalScaler/${method}`, handleCall, keepBytes, keepBytes, "unary");
  }
  serveMethod("IsActive", ({ active }) => encodeActivity(active));
  serveMethod("GetMetricSpec", ({ metrics }) =>
    Buffer.concat(Object.entries(metrics).map(([name, { target }]) => encodeNamedNumber(name, target))),
  );
  serveMethod("GetMetrics", ({ metrics }, request) => {
    const name = decodeText(request, 2);
    return Buffer.concat((metrics[name]?.values ?? []).map((value) => encodeNamedNumber(name, value)));
  });
  const trackStream = (stream: ServerWritableStream<Buffer, Buffer>): void => {
    streams.add(stream.on("cancelled", () => streams.delete(stream)));
  };
  server.register("/externalscaler.ExternalScaler/StreamIsActive", trackStream, keepBytes, keepBytes, "serverStream");

  const [port, pair] = [await reservePort(), await ca?.issueServer([LOOPBACK])];
  const credentials =
    ca && pair
      ? ServerCredentials.createSsl(
          Buffer.from(ca.cert),
          [{ cert_chain: Buffer.from(pair.cert), private_key: Buffer.from(pair.key) }],
          true,
        )
      : ServerCredentials.createInsecure();
  await promisify(server.bindAsync).call(server, `${LOOPBACK}:${port}`, credentials);
  return {
    port,
    address: `${LOOPBACK}:${port}`,
    scripts,
    streams: (name) =>
      [...streams]
        .filter(({ request }) => decodeText(request, 1) === name)
        .map((stream) => ({
          push: (isActive) => void stream.write(encodeActivity(isActive)),
          end: () => void streams.delete(stream.end()),
        })),
  };
}
