// KEDA's metrics of the HTTP requests that triggers send.
import { Counter, Histogram, type Registry } from "prom-client";
import { httpObserver } from "../../net/http-observer.ts";

const TRIGGER_LABELS = ["namespace", "scaled_resource", "scaler", "trigger_name", "metric_name"] as const;
type TriggerLabels = Record<(typeof TRIGGER_LABELS)[number], string>;

/** The open recorders that have a request, so that a deleted object leaves no series. */
const recorders = new Set<HttpRequestRecorder>();

const requestCounter: Counter = new Counter({
  name: "keda_scaler_http_requests_total",
  help: "HTTP requests that triggers sent",
  labelNames: [...TRIGGER_LABELS, "status_code"],
  registers: [],
  collect() {
    this.reset();
    for (const { getLabels, counts } of recorders) {
      for (const [code, count] of counts ?? []) this.inc({ ...getLabels(), status_code: code }, count);
    }
  },
});

const durationHistogram = new Histogram({
  name: "keda_scaler_http_request_duration_seconds",
  help: "Duration of the HTTP requests that triggers sent",
  labelNames: ["scaler", "status_code"],
  buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
  registers: [],
});

export function registerHttpMetrics(registry: Registry): void {
  registry.registerMetric(requestCounter);
  registry.registerMetric(durationHistogram);
}

/** Counts the requests of one trigger. */
export class HttpRequestRecorder {
  /** By status code. */
  counts: Map<string, number> | undefined;
  #isClosed = false;

  constructor(readonly getLabels: () => TriggerLabels) {}

  recordDuring<T>(read: () => T): T {
    return httpObserver.run((status, durationMs) => this.#recordRequest(String(status ?? "error"), durationMs), read);
  }

  close(): void {
    this.#isClosed = true;
    recorders.delete(this);
  }

  #recordRequest(code: string, durationMs: number): void {
    if (this.#isClosed) return;
    recorders.add(this);
    this.counts ??= new Map();
    this.counts.set(code, (this.counts.get(code) ?? 0) + 1);
    durationHistogram.observe({ scaler: this.getLabels().scaler, status_code: code }, durationMs / 1000);
  }
}
