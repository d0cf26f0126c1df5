// Converts the Prometheus registry's metrics to OTLP, with KEDA's names for instruments and attributes.
import { type Attributes, type HrTime, ValueType } from "@opentelemetry/api";
import { AggregationTemporality, DataPointType, type Histogram, type MetricData } from "@opentelemetry/sdk-metrics";

type Labels = Partial<Record<string, string | number | boolean>>;

/** An item of `Registry.getMetricsAsJSON`. */
export interface PrometheusMetric {
  name: string;
  help: string;
  type: unknown;
  values: { value: number; labels: Labels; metricName?: string }[];
}

/** In epoch milliseconds. */
export interface ExportPeriod {
  start: number;
  end: number;
}

interface Instrument {
  name: string;
  unit?: string;
  /** Multiplies each value. */
  scale?: number;
  isUpDownCounter?: boolean;
  mapLabels?(labels: Labels): Labels;
}

function mapTriggerLabels({ type, scaledObject, triggerIndex, ...labels }: Labels): Labels {
  if (type === "scaledjob") return { ...labels, scaledJob: scaledObject, triggerIndex };
  return { ...labels, scaledObject, scalerIndex: triggerIndex };
}

/** KEDA also exports the older instrument, in milliseconds. */
function defineLatencies(name: string, mapLabels: Instrument["mapLabels"]): Instrument[] {
  return [
    { name: `${name}.seconds`, unit: "s", mapLabels },
    { name, scale: 1000, mapLabels },
  ];
}

function defineTotals(prefix: string, mapLabels?: Instrument["mapLabels"]): Instrument[] {
  return ["registered.count", "totals"].map((name) => ({
    name: `${prefix}.${name}`,
    isUpDownCounter: true,
    mapLabels,
  }));
}

const INSTRUMENTS: Record<string, Instrument[]> = {
  keda_scaler_active: [{ name: "keda.scaler.active", mapLabels: mapTriggerLabels }],
  keda_scaler_metrics_value: [{ name: "keda.scaler.metrics.value", mapLabels: mapTriggerLabels }],
  keda_scaler_metrics_latency_seconds: defineLatencies("keda.scaler.metrics.latency", mapTriggerLabels),
  keda_scaler_detail_errors_total: [{ name: "keda.scaler.errors", mapLabels: mapTriggerLabels }],
  keda_scaler_empty_upstream_responses_total: [
    {
      name: "keda.scaler.empty.upstream.responses",
      mapLabels: ({ resourceType, ignoreNullValues, ...labels }) => ({
        ...labels,
        isScaledObject: resourceType === "ScaledObject",
        ignoreNullValues: ignoreNullValues === "true",
      }),
    },
  ],
  keda_scaler_http_requests_total: [{ name: "keda.scaler.http.requests.count" }],
  keda_scaler_http_request_duration_seconds: [{ name: "keda.scaler.http.request.duration.seconds", unit: "s" }],
  keda_scaled_object_errors_total: [{ name: "keda.scaledobject.errors" }],
  keda_scaled_job_errors_total: [{ name: "keda.scaledjob.errors" }],
  keda_internal_scale_loop_latency_seconds: defineLatencies(
    "keda.internal.scale.loop.latency",
    ({ resource, ...labels }) => ({ ...labels, name: resource }),
  ),
  keda_trigger_registered_total: defineTotals("keda.trigger"),
  keda_resource_registered_total: defineTotals("keda.resource", (labels) => ({
    ...labels,
    namespace: labels.namespace || "default",
  })),
  keda_cloudeventsource_events_emitted_total: [
    {
      name: "keda.cloudeventsource.events.emitted.count",
      mapLabels: ({ cloudeventsource, ...labels }) => ({ ...labels, cloudEventSource: cloudeventsource }),
    },
  ],
};

/** Any other metric has its own name, with dots. */
function getInstruments({ name }: PrometheusMetric): Instrument[] {
  return INSTRUMENTS[name] ?? [{ name: name.replace(/_total$/, "").replaceAll("_", ".") }];
}

/** prom-client keeps a numeric label as a number, and KEDA exports it as a string. */
function toAttributes(labels: Labels): Attributes {
  const entries = Object.entries(labels).map(([key, value]) => [key, typeof value === "boolean" ? value : `${value}`]);
  return Object.fromEntries(entries);
}

function toHrTime(epochMs: number): HrTime {
  return [Math.floor(epochMs / 1000), Math.floor(epochMs % 1000) * 1e6];
}

/** Prometheus's buckets are cumulative, and OTLP's are not. */
function buildHistogramPoints({ name, values }: PrometheusMetric): { attributes: Attributes; value: Histogram }[] {
  const series = Map.groupBy(values, ({ labels: { le: _, ...labels } }) => JSON.stringify(labels));
  return [...series].map(([labels, samples]) => {
    const buckets = samples.filter(({ metricName }) => metricName === `${name}_bucket`);
    const counts = buckets.map(({ value }, index) => value - (buckets[index - 1]?.value ?? 0));
    const boundaries = buckets.slice(0, -1).map((bucket) => Number(bucket.labels.le));
    const sum = samples.find(({ metricName }) => metricName === `${name}_sum`)?.value;
    const value = { count: buckets.at(-1)?.value ?? 0, sum, buckets: { counts, boundaries } };
    return { attributes: toAttributes(JSON.parse(labels)), value };
  });
}

function buildMetric(metric: PrometheusMetric, instrument: Instrument, { start, end }: ExportPeriod): MetricData {
  const { name, unit = "", scale = 1, isUpDownCounter, mapLabels = (labels) => labels } = instrument;
  const times = { startTime: toHrTime(start), endTime: toHrTime(end) };
  const header = {
    descriptor: { name, unit, description: metric.help, valueType: ValueType.DOUBLE },
    aggregationTemporality: AggregationTemporality.CUMULATIVE,
  };
  if (metric.type === "histogram") {
    const dataPoints = buildHistogramPoints(metric).map((point) => ({ ...point, ...times }));
    return { ...header, dataPointType: DataPointType.HISTOGRAM, dataPoints };
  }
  const dataPoints = metric.values.map(({ value, labels }) => ({
    ...times,
    value: value * scale,
    attributes: toAttributes(mapLabels(labels)),
  }));
  if (metric.type === "gauge" && !isUpDownCounter) return { ...header, dataPointType: DataPointType.GAUGE, dataPoints };
  return { ...header, dataPointType: DataPointType.SUM, dataPoints, isMonotonic: !isUpDownCounter };
}

export function buildOtlpMetrics(metrics: PrometheusMetric[], period: ExportPeriod): MetricData[] {
  return metrics
    .filter(({ name, values }) => name.startsWith("keda_") && values.length > 0)
    .flatMap((metric) => getInstruments(metric).map((instrument) => buildMetric(metric, instrument, period)));
}
