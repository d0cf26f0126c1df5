// OpenTelemetry's standard environment variables. An error names the variable, and never quotes its value.
import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import type { TlsValues } from "../../net/tls.ts";
import { parseUrl } from "../../net/url.ts";
import { VERSION } from "../../util/version.ts";

export interface OtlpSettings {
  isGrpc: boolean;
  url: URL;
  headers: Record<string, string>;
  tls: TlsValues;
  isCompressed: boolean;
  timeoutMs: number;
  intervalMs: number;
  resource: Record<string, string>;
}

type Environment = Record<string, string | undefined>;

function parsePairs(env: Environment, name: string): Record<string, string> {
  const pairs = (env[name] ?? "").split(",").filter((pair) => pair.trim());
  try {
    return Object.fromEntries(
      pairs.map((pair) => {
        const [key = "", ...value] = pair.split("=");
        if (!key.trim() || value.length === 0) throw new URIError();
        return [key.trim(), decodeURIComponent(value.join("=").trim())];
      }),
    );
  } catch {
    throw new Error(`${name} must be pairs such as a=1,b=2, with percent-encoded values`);
  }
}

function parseMilliseconds(env: Environment, name: string, defaultMs: number): number {
  const text = env[name] || String(defaultMs);
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new Error(`${name} must be a whole number of milliseconds above 0`);
  return Number(text);
}

export function readOtlpSettings(env: Environment): OtlpSettings {
  /** The variable for metrics overrides the one for all signals. */
  const getName = (suffix: string): string =>
    env[`OTEL_EXPORTER_OTLP_METRICS_${suffix}`]
      ? `OTEL_EXPORTER_OTLP_METRICS_${suffix}`
      : `OTEL_EXPORTER_OTLP_${suffix}`;
  const getValue = (suffix: string): string => env[getName(suffix)]?.trim() ?? "";
  const readPemFile = (suffix: string) => (getValue(suffix) ? readFileSync(getValue(suffix), "utf8") : undefined);

  const isGrpc = getValue("PROTOCOL") === "grpc";
  const endpoint = getValue("ENDPOINT") || `localhost:${isGrpc ? 4317 : 4318}`;
  const scheme = getValue("INSECURE").toLowerCase() === "true" ? "http" : "https";
  const url = parseUrl(endpoint.includes("://") ? endpoint : `${scheme}://${endpoint}`, ["http", "https"]);
  if (!url) throw new Error(`${getName("ENDPOINT")} must be a URL that starts with http:// or https://`);
  if (!env.OTEL_EXPORTER_OTLP_METRICS_ENDPOINT) url.pathname = url.pathname.replace(/\/?$/, "/v1/metrics");
  return {
    isGrpc,
    url,
    headers: parsePairs(env, getName("HEADERS")),
    tls: { ca: readPemFile("CERTIFICATE"), cert: readPemFile("CLIENT_CERTIFICATE"), key: readPemFile("CLIENT_KEY") },
    isCompressed: getValue("COMPRESSION") === "gzip",
    timeoutMs: parseMilliseconds(env, getName("TIMEOUT"), 10_000),
    intervalMs: parseMilliseconds(env, "OTEL_METRIC_EXPORT_INTERVAL", 60_000),
    resource: {
      "service.name": "keda-ts",
      "service.version": VERSION,
      "service.instance.id": hostname(),
      ...parsePairs(env, "OTEL_RESOURCE_ATTRIBUTES"),
      ...(env.OTEL_SERVICE_NAME && { "service.name": env.OTEL_SERVICE_NAME }),
    },
  };
}
