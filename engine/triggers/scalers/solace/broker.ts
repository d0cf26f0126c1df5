// What Solace's triggers share: a list of brokers, and several targets of which the most demanding applies.
import { parseUrl } from "../../../net/url.ts";
import { formatList } from "../../../util/messages.ts";
import { withBasicAuth } from "../../clients/http-auth.ts";
import type { ServiceConnection } from "../../clients/http-service.ts";
import type { MetricSample, Parameters, ScalerContext, ValidationContext } from "../../definition.ts";
import { param } from "../../parameters/param.ts";
import { defineListType } from "../../parameters/types.ts";

const MAX_BROKERS = 10;
const urlList = defineListType("a comma-separated list of http:// or https:// URLs", (item) =>
  parseUrl(item, ["http", "https"]),
);

export const brokerParameters = {
  solaceSempBaseURL: param.custom(urlList, `The SEMP port of up to ${MAX_BROKERS} redundant brokers.`, {
    required: true,
    secret: true,
  }),
  messageVpn: param.string("The message VPN.", { required: true }),
};

export interface TargetedMetric {
  /** The parameter that has its target. */
  key: string;
  /** The suffix of KEDA's metric name. */
  suffix: string;
  unit: string;
  /** Converts the parameter's value to `unit`. Default: 1. */
  scale?: number;
}

/** The metrics whose target is above 0, in KEDA's order. */
export function selectMetrics<M extends TargetedMetric>(
  metrics: readonly M[],
  values: Record<string, unknown>,
): (M & { target: number })[] {
  return metrics
    .map((metric) => ({ ...metric, target: Number(values[metric.key] ?? 0) * (metric.scale ?? 1) }))
    .filter(({ target }) => target > 0);
}

/** As in an HPA, the metric that requires the most replicas is used. `metrics` must not be empty. */
export function selectHighestDemand(
  metrics: (TargetedMetric & { target: number; value: number })[],
): Pick<MetricSample, "value" | "target" | "details"> {
  const { value, target } = metrics.reduce((a, b) => (b.value / b.target > a.value / a.target ? b : a));
  const details = metrics.map((metric) => ({
    label: metric.key,
    value: `${metric.value} ${metric.unit}, with a target of ${metric.target}`,
  }));
  return { value, target, details };
}

export function checkBrokerValues(
  metrics: readonly TargetedMetric[],
  values: Record<string, unknown> & { solaceSempBaseURL?: URL[] },
  { report }: Pick<ValidationContext<Parameters>, "report">,
): void {
  const keys = metrics.map(({ key }) => key);
  if (selectMetrics(metrics, values).length === 0)
    report("error", keys[0] ?? [], `set ${formatList(keys, "or")} above 0`);
  if ((values.solaceSempBaseURL?.length ?? 0) > MAX_BROKERS)
    report("error", "solaceSempBaseURL", `solaceSempBaseURL has more than ${MAX_BROKERS} URLs`);
}

/** `requestCount` is the number of sequential requests that a read may need. */
export function getBrokerConnection(
  values: { solaceSempBaseURL: URL[]; username: string; password: string },
  { timeoutMs }: ScalerContext,
  requestCount: number,
): ServiceConnection {
  return {
    url: values.solaceSempBaseURL[0] as URL,
    auth: [withBasicAuth(values.username, values.password)],
    requestTimeoutMs: timeoutMs,
    timeoutMs: timeoutMs * requestCount,
  };
}
