// Decodes exports by OTLP's field numbers, so that the test shares no descriptor with the exporter.
import { expect, test } from "bun:test";
import { promisify } from "node:util";
import { gunzipSync } from "node:zlib";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { startOtlpExporter } from "../../engine/controller/telemetry/otlp-exporter.ts";
import { readOtlpSettings } from "../../engine/controller/telemetry/otlp-settings.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";

/** The values of each field: a Buffer, or a number for a varint. */
function decodeMessage(bytes: Buffer) {
  const fields = {};
  let offset = 0;
  const readVarint = () => (bytes[offset] < 128 ? bytes[offset++] : (bytes[offset++] % 128) + 128 * readVarint());
  const readBytes = (length) => {
    offset += length;
    return bytes.subarray(offset - length, offset);
  };
  while (offset < bytes.length) {
    const tag = readVarint();
    const value = tag % 8 === 0 ? readVarint() : readBytes(tag % 8 === 1 ? 8 : readVarint());
    fields[tag >> 3] = [...(fields[tag >> 3] ?? []), value];
  }
  return fields;
}
const getField = (bytes, ...path) => path.reduce((message, id) => decodeMessage(message)[id][0], bytes);
const getAttributes = (bytes, id) =>
  Object.fromEntries(decodeMessage(bytes)[id].map((pair) => [`${getField(pair, 1)}`, `${getField(pair, 2, 1)}`]));

const registry = new Registry();
const declareMetric = (Type, name, labelNames, options = {}) =>
  new Type({ name, help: name, labelNames, registers: [registry], ...options });
const trigger = { scaledObject: "app", triggerIndex: 0, type: "scaledobject" };
declareMetric(Gauge, "keda_scaler_metrics_value", Object.keys(trigger)).set(trigger, 0);
declareMetric(Counter, "keda_scaled_job_errors_total", ["scaledJob"]).inc({ scaledJob: "job" }, 2);
const histogram = declareMetric(Histogram, "keda_scaler_http_request_duration_seconds", ["scaler"], {
  buckets: [1, 2],
});
for (const seconds of [0.5, 1.5, 1.5]) histogram.observe({ scaler: "prometheus" }, seconds);

/** Resolves with the first request that `listen` passes to its callback. */
async function receiveExport(env, listen) {
  const [port, received, lifetime] = [await reservePort(), Promise.withResolvers(), new AbortController()];
  const closeServer = await listen(port, received.resolve);
  const settings = readOtlpSettings({
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://${LOOPBACK}:${port}`,
    OTEL_EXPORTER_OTLP_HEADERS: "x-tenant=a%20b",
    OTEL_METRIC_EXPORT_INTERVAL: "50",
    OTEL_SERVICE_NAME: "scaler",
    ...env,
  });
  startOtlpExporter(registry, settings, lifetime.signal);
  return received.promise.finally(() => {
    lifetime.abort();
    closeServer();
  });
}

function listenOverHttp(port, onRequest) {
  const handleExport = async (request) => {
    onRequest({ tenant: request.headers.get("x-tenant"), bytes: gunzipSync(await request.arrayBuffer()) });
    return new Response();
  };
  const server = Bun.serve({ hostname: LOOPBACK, port, routes: { "/v1/metrics": { POST: handleExport } } });
  return () => server.stop();
}

async function listenOverGrpc(port, onRequest) {
  const server = new Server();
  const handleExport = ({ request, metadata }, respond) => {
    respond(null, Buffer.alloc(0));
    onRequest({ tenant: metadata.get("x-tenant")[0], bytes: request });
  };
  const keepBytes = (bytes) => bytes;
  const path = "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export";
  server.register(path, handleExport, keepBytes, keepBytes, "unary");
  await promisify(server.bindAsync).call(server, `${LOOPBACK}:${port}`, ServerCredentials.createInsecure());
  return () => server.tryShutdown(() => {});
}

test.each([
  ["HTTP", { OTEL_EXPORTER_OTLP_COMPRESSION: "gzip" }, listenOverHttp],
  ["gRPC", { OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }, listenOverGrpc],
])("exports KEDA's instruments over %s", async (_, env, listen) => {
  const { tenant, bytes } = await receiveExport(env, listen);
  expect(tenant).toBe("a b");
  expect(getAttributes(getField(bytes, 1, 1), 1)).toMatchObject({ "service.name": "scaler" });
  const metrics = Object.fromEntries(decodeMessage(getField(bytes, 1, 2))[2].map((item) => [getField(item, 1), item]));

  const gaugePoint = getField(metrics["keda.scaler.metrics.value"], 5, 1);
  expect(getField(gaugePoint, 4).readDoubleLE()).toBe(0);
  expect(getAttributes(gaugePoint, 7)).toEqual({ scaledObject: "app", scalerIndex: "0" });

  const sum = getField(metrics["keda.scaledjob.errors"], 7);
  expect([getField(sum, 1, 4).readDoubleLE(), getField(sum, 2), getField(sum, 3)]).toEqual([2, 2, 1]);

  const point = decodeMessage(getField(metrics["keda.scaler.http.request.duration.seconds"], 9, 1));
  const toBuffer = (values) => Uint8Array.from(Buffer.concat(values)).buffer;
  expect([...new BigUint64Array(toBuffer([...point[4], ...point[6]]))]).toEqual([3n, 1n, 2n, 0n]);
  expect([...new Float64Array(toBuffer([...point[5], ...point[7]]))]).toEqual([3.5, 1, 2]);
});

test.each([
  [{}, "https://localhost:4318/v1/metrics"],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "otel:4318", OTEL_EXPORTER_OTLP_INSECURE: "true" }, "http://otel:4318/v1/metrics"],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "http://a", OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: "http://b/in" }, "http://b/in"],
])("%j gives the URL %s", (env, expected) => expect(readOtlpSettings(env).url.href).toBe(expected));

test.each(["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_HEADERS", "OTEL_METRIC_EXPORT_INTERVAL"])(
  "an invalid %s is an error that names it",
  (name) => expect(() => readOtlpSettings({ [name]: "ftp://CANARY" })).toThrow(new RegExp(`^${name} (?!.*CANARY)`)),
);
