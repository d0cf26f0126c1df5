import { pickTlsValues } from "../../../net/tls.ts";
import { ClientCache } from "../../../util/client-cache.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import { ActivityScanner } from "./activity-scanner.ts";
import { type Backlog, readBacklog, type TaskStats } from "./backlog.ts";
import { createTemporalClient } from "./client.ts";
import { createInFlightReader } from "./in-flight.ts";
import { STATS_CACHE_MS, type TemporalValues, usesTls } from "./parameters.ts";
import { buildRunningQuery, RateLimiter, WorkflowCounter } from "./workflow-count.ts";

const rateLimiters = new ClientCache<RateLimiter>();
const scanners = new ClientCache<ActivityScanner>();

function toBacklogSample({ tasks, status }: Backlog, values: TemporalValues): MetricSample {
  const sumField = (field: keyof TaskStats): number => tasks.reduce((sum, [, stats]) => sum + stats[field], 0);
  const value = sumField("count");
  const sample: MetricSample = {
    value,
    flow: {
      waiting: value,
      arrivalRate: sumField("addRate"),
      completionRate: sumField("dispatchRate"),
      refreshIntervalMs: STATS_CACHE_MS,
    },
    details: [
      ...tasks.map(([type, { count }]) => ({ label: `${type} backlog`, value: count })),
      ...(status ? [{ label: "version status", value: status }] : []),
    ],
    includesInFlight: false,
  };
  if (tasks.length > 0) return sample;
  const expected = `${values.queueTypes.join(" or ")} tasks on ${values.taskQueue}`;
  const reason = `no worker of this version has polled for ${expected}`;
  // Temporal reports a version's backlog only on the queues that it has polled. A drained version has no work.
  return { ...sample, empty: true, ...(status === "DRAINED" ? { warning: reason } : { incomplete: reason }) };
}

/** Running workflows change whether the trigger is active, and never its value. */
async function addRunningWorkflows(
  sample: MetricSample,
  { status }: Backlog,
  running: WorkflowCounter,
): Promise<MetricSample> {
  if (status === "DRAINING") {
    return {
      ...sample,
      activity: { active: true, reason: "the version is draining: workflows are still pinned to it" },
    };
  }
  if (status && status !== "CURRENT" && status !== "RAMPING") return sample;
  const { count, warning = sample.warning, incomplete } = await running.read();
  if (count === undefined) return { ...sample, incomplete };
  const reason = count === 1 ? "1 workflow is running" : `${count} workflows are running`;
  const details = [...sample.details, { label: "running workflows", value: count }];
  return { ...sample, warning, details, ...(count > 0 && { activity: { active: true, reason } }) };
}

export function createTemporalScaler(values: TemporalValues, context: ScalerContext): Scaler {
  const { endpoint: address, namespace } = values;
  const client = createTemporalClient(values, context.allowLinkLocal);
  const rateLimiter = rateLimiters.acquire([address, namespace], () => new RateLimiter());
  const timeoutMs = context.timeoutMs + values.minConnectTimeout * 1000;
  const security = [usesTls(values) && pickTlsValues(values), values.tlsServerName, values.apiKey];
  const scanner = scanners.acquire(
    [address, namespace, security, context.allowLinkLocal, timeoutMs],
    () => new ActivityScanner(createTemporalClient(values, context.allowLinkLocal), namespace, timeoutMs),
  );

  const running = new WorkflowCounter(async () => {
    const query = buildRunningQuery(values);
    await rateLimiter.value.acquire(query);
    const signal = AbortSignal.timeout(timeoutMs);
    return Number(
      (await client.call(signal, (service) => service.countWorkflowExecutions({ namespace, query }))).count,
    );
  });

  return {
    endpoint: client.endpoint,
    timeoutMs,
    async read(signal) {
      const backlog = await readBacklog(client, values, signal);
      const sample = toBacklogSample(backlog, values);
      const needsCount = values.includeRunningWorkflowCount && sample.value <= values.activationTargetQueueSize;
      return needsCount ? addRunningWorkflows(sample, backlog, running) : sample;
    },
    readInFlight: createInFlightReader(client, scanner.value, values),
    close() {
      scanner.release();
      client.close();
      rateLimiter.release();
    },
  };
}
