import { setTimeout as sleep } from "node:timers/promises";
import { status } from "@grpc/grpc-js";
import { formatAddress } from "../../../net/address.ts";
import { createGrpcChannel, type GrpcChannel, type GrpcSettings, isGrpcStatusError } from "../../../net/grpc.ts";
import { toNetworkError } from "../../../net/network-error.ts";
import { ReconnectingConnection } from "../../../net/reconnecting-connection.ts";
import { ClientCache } from "../../../util/client-cache.ts";
import { TriggerError } from "../../../util/errors.ts";
import { computeBackoff } from "../../../util/timing.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import { type ScaledObjectRef, service } from "./protocol.ts";

/** KEDA has no timeout for an external scaler, and a read is three calls, often to a slow backend. */
const READ_TIMEOUT_MS = 15_000;
const MAX_METRICS = 32;
const STREAM_BACKOFF = { baseMs: 500, maxMs: 15_000 };
const TLS_HINT =
  "check scalerAddress and enableTLS, and caCert, tlsClientCert and tlsClientKey in the TriggerAuthentication";

const connections = new ClientCache<ReconnectingConnection<GrpcChannel>>();

/** Omits the scaler's error text, which may quote the secrets that it was sent. */
function toTriggerError(endpoint: string, error: unknown): TriggerError {
  if (!isGrpcStatusError(error)) {
    const cause = toNetworkError(endpoint, error);
    return cause.code === "tls" ? new TriggerError("tls", cause.message, { remediation: TLS_HINT }) : cause;
  }
  const message = `${endpoint} returned gRPC status ${status[error.code] ?? error.code}`;
  return error.code === status.UNIMPLEMENTED
    ? new TriggerError("invalid-config", message, { remediation: "check scalerAddress and the trigger's type" })
    : new TriggerError("unavailable", message, { remediation: "see the scaler's log" });
}

function createResponseError(result: string): TriggerError {
  return new TriggerError("invalid-response", `the scaler returned ${result}`, { remediation: "see the scaler's log" });
}

async function readScaler(channel: GrpcChannel, ref: ScaledObjectRef, signal: AbortSignal): Promise<MetricSample> {
  const { metricSpecs } = await channel.request(service.GetMetricSpec, ref, signal);
  if (metricSpecs.length > MAX_METRICS) throw createResponseError(`more than ${MAX_METRICS} metrics`);
  const metrics = [];
  for (const { metricName, targetSize, targetSizeFloat } of metricSpecs) {
    const name = metricName.slice(0, 100);
    const target = targetSizeFloat > 0 ? targetSizeFloat : targetSize;
    if (!(target > 0 && Number.isFinite(target))) throw createResponseError(`no target above 0 for ${name}`);
    const { metricValues } = await channel.request(service.GetMetrics, { scaledObjectRef: ref, metricName }, signal);
    const values = metricValues.map((item) => (item.metricValueFloat === 0 ? item.metricValue : item.metricValueFloat));
    if (!values.every(Number.isFinite)) throw createResponseError(`no value for ${name}`);
    metrics.push({ name, target, value: values.reduce((sum, value) => sum + value, 0), isEmpty: values.length === 0 });
  }
  // As in an HPA, the metric that requires the most replicas is used.
  const [highest] = metrics.toSorted((a, b) => b.value / b.target - a.value / a.target);
  if (!highest) throw createResponseError("no metric");
  const { result: active } = await channel.request(service.IsActive, ref, signal);
  // An active scaler without a value activates the workload, and never lowers its replica count.
  const emptyMetric = metrics.find(({ isEmpty }) => isEmpty);
  const emptyMessage = emptyMetric && `the scaler returned no value for ${emptyMetric.name}`;
  const hasValue = metrics.some(({ isEmpty }) => !isEmpty);
  return {
    ...(emptyMessage && (active || hasValue ? { incomplete: emptyMessage } : { empty: true, warning: emptyMessage })),
    value: highest.value,
    target: highest.target,
    activity: { active, reason: `the scaler reports that it is ${active ? "active" : "not active"}` },
    details: metrics.map(({ name, value, target }) => ({ label: name, value: `${value}, with a target of ${target}` })),
  };
}

type ExternalScaler = Scaler & { connection: ReconnectingConnection<GrpcChannel>; ref: ScaledObjectRef };

export function createExternalScaler(settings: GrpcSettings, context: ScalerContext): ExternalScaler {
  const createConnection = () => new ReconnectingConnection((signal) => createGrpcChannel(settings, signal));
  const { value: connection, release } = connections.acquire(settings, createConnection);
  const endpoint = `the scaler at ${formatAddress(settings.address)}`;
  const ref = { name: context.owner.name, namespace: context.owner.namespace, scalerMetadata: context.metadata };
  return {
    connection,
    ref,
    endpoint,
    timeoutMs: Math.max(context.timeoutMs, READ_TIMEOUT_MS),
    read: (signal) =>
      connection
        .use(signal, (channel) => readScaler(channel, ref, signal))
        .catch((error: unknown) => Promise.reject(toTriggerError(endpoint, error))),
    close: release,
  };
}

export function createExternalPushScaler(settings: GrpcSettings, context: ScalerContext): Scaler {
  const { connection, ref, ...polled } = createExternalScaler(settings, context);
  const lifetime = new AbortController();
  let isSubscribed = false;
  let streamFailure: string | undefined;
  let hasUnreadPush = false;
  /** Some scalers push several times a second, so only a change to active requests a poll. */
  let isActive = false;

  async function subscribeToPushes({ signal }: AbortController): Promise<void> {
    let failureCount = 0;
    const onPush = ({ result }: { result: boolean }): void => {
      failureCount = 0;
      if (!result) return;
      hasUnreadPush = true;
      if (!isActive) context.requestPoll();
      isActive = true;
    };
    while (!signal.aborted) {
      streamFailure = undefined;
      try {
        await (await connection.acquire()).subscribe(service.StreamIsActive, ref, signal, onPush);
      } catch (error) {
        streamFailure = toTriggerError(polled.endpoint, error).message;
      }
      await sleep(computeBackoff(++failureCount, STREAM_BACKOFF), undefined, { signal }).catch(() => {});
    }
  }

  return {
    ...polled,
    async read(signal) {
      if (!isSubscribed) void subscribeToPushes(lifetime);
      isSubscribed = true;
      const sample = await polled.read(signal);
      // A push activates the trigger even if the scaler is inactive again by now.
      const isPushed = hasUnreadPush && !sample.activity?.active;
      const activity = isPushed ? { active: true, reason: "the scaler pushed that it is active" } : sample.activity;
      hasUnreadPush = false;
      isActive = activity?.active ?? false;
      return {
        ...sample,
        activity,
        warning: streamFailure ? `StreamIsActive failed, so only polling works: ${streamFailure}` : sample.warning,
      };
    },
    close() {
      lifetime.abort();
      polled.close();
    },
  };
}
