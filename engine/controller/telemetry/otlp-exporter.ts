// Pushes the registry's metrics to an OpenTelemetry collector at an interval. The SDK's exporters are not used: the gRPC
// one cannot load in a compiled executable, and the shared clients apply the trust store and the proxy settings.
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { ProtobufMetricsSerializer } from "@opentelemetry/otlp-transformer";
import { resourceFromAttributes } from "@opentelemetry/resources";
import type { Registry } from "prom-client";
import { createStatusError, sendOnce } from "../../net/http.ts";
import { getUrlAddress } from "../../net/proxy.ts";
import { getEndpoint } from "../../net/url.ts";
import { toFailure } from "../../triggers/session.ts";
import { TriggerError } from "../../util/errors.ts";
import { log } from "../../util/log.ts";
import { runWithTimeout } from "../../util/timing.ts";
import { buildOtlpMetrics } from "./otlp-metrics.ts";
import type { OtlpSettings } from "./otlp-settings.ts";

export { readOtlpSettings } from "./otlp-settings.ts";

/** The endpoint is the operator's, not a tenant's, and a node-local collector may have such an address. */
const allowLinkLocal = true;

const EXPORT_METHOD = {
  path: "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
  requestSerialize: (message: Uint8Array): Buffer => Buffer.from(message),
  responseDeserialize: (bytes: Buffer): Buffer => bytes,
};

async function sendOverHttp(settings: OtlpSettings, message: Uint8Array, signal: AbortSignal): Promise<void> {
  const { url, tls, isCompressed } = settings;
  const encoding = isCompressed && { "content-encoding": "gzip" };
  const headers = { ...settings.headers, "content-type": "application/x-protobuf", ...encoding };
  const bytes = isCompressed ? gzipSync(message) : message;
  const response = await sendOnce({ url, method: "POST", headers, bytes }, { tls, allowLinkLocal }, signal);
  if (response.status < 200 || response.status > 299) throw createStatusError(getEndpoint(url), response);
}

async function sendOverGrpc(
  { url, tls, headers }: OtlpSettings,
  message: Uint8Array,
  signal: AbortSignal,
): Promise<void> {
  const { createGrpcChannel, isGrpcStatusError } = await import("../../net/grpc.ts");
  const [address, isSecure] = [getUrlAddress(url), url.protocol === "https:"];
  const channel = await createGrpcChannel({ address, tls: isSecure ? tls : undefined, allowLinkLocal }, signal);
  try {
    await channel.request(EXPORT_METHOD, message, signal, headers);
  } catch (error) {
    if (!isGrpcStatusError(error)) throw error;
    throw new TriggerError("unavailable", `${getEndpoint(url)} returned gRPC status ${error.code}`);
  } finally {
    channel.close();
  }
}

/** A failed export is logged, and the next one has the current totals. */
export function startOtlpExporter(registry: Registry, settings: OtlpSettings, signal: AbortSignal): void {
  const start = Date.now();
  const resource = resourceFromAttributes(settings.resource);

  async function exportMetrics(deadline: AbortSignal): Promise<void> {
    const metrics = buildOtlpMetrics(await registry.getMetricsAsJSON(), { start, end: Date.now() });
    const scopeMetrics = [{ scope: { name: "keda-open-telemetry-metrics" }, metrics }];
    const message = ProtobufMetricsSerializer.serializeRequest({ resource, scopeMetrics }) as Uint8Array;
    await (settings.isGrpc ? sendOverGrpc : sendOverHttp)(settings, message, deadline);
  }

  async function runExportLoop(): Promise<void> {
    let lastError: string | undefined;
    while (await sleep(settings.intervalMs, true, { signal }).catch(() => false)) {
      const error = await runWithTimeout(settings.timeoutMs, exportMetrics, () => {
        throw new TriggerError(
          "timeout",
          `${getEndpoint(settings.url)} did not respond within ${settings.timeoutMs} ms`,
        );
      }).then(
        () => undefined,
        (cause: unknown) => toFailure(cause, []).error,
      );
      if (error && error !== lastError) log.warn({ error }, "could not export OpenTelemetry metrics");
      lastError = error;
    }
  }
  void runExportLoop();
}
