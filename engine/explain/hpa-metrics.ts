import { parseQuantity } from "../api/quantity.ts";
import type { Hpa } from "../api/workloads.ts";

interface ExternalMetricStatus {
  external?: { metric: { name: string }; current: { value?: string; averageValue?: string } };
}

/** The total of each external metric as of the HPA's last sync, by metric name. */
export function getHpaMetricValues(hpa: Hpa | undefined): Record<string, number> {
  const { currentMetrics, currentReplicas = 0 } = (hpa?.status ?? {}) as Hpa["status"] & {
    currentMetrics?: ExternalMetricStatus[] | null;
  };
  const entries = (currentMetrics ?? []).flatMap(({ external }): [string, number][] => {
    const { value, averageValue } = external?.current ?? {};
    const parsed = parseQuantity(averageValue ?? value ?? "");
    if (!external || parsed === undefined) return [];
    // An average is rounded up to a thousandth.
    return [[external.metric.name, averageValue ? Number((parsed * currentReplicas).toFixed(2)) : parsed]];
  });
  return Object.fromEntries(entries);
}
