// Reduces the time series of Google Cloud Monitoring to a sample. Cheap to import.
import { z } from "zod";
import { TriggerError } from "../../util/errors.ts";
import type { MetricSample } from "../definition.ts";
import { type Page, readPages } from "./paging.ts";

const MAX_PAGES = 20;

export const typedValueSchema = z.lazy(() =>
  z.object({ int64Value: z.string().optional(), doubleValue: z.number().optional() }),
);

/** The newest point of one series. */
export type LatestPoint = { value: z.infer<typeof typedValueSchema> | undefined; endTime: string | undefined };

export interface SeriesOptions {
  valueIfNull?: number;
  /** Remediations: for several series or a distribution, and for no data. */
  aggregationHint: string;
  noDataHint: string;
}

function parsePoint({ value: typed, endTime }: LatestPoint, remediation: string): { value: number; endTime?: string } {
  const value = Number(typed?.doubleValue ?? (typed?.int64Value || Number.NaN));
  if (Number.isNaN(value)) throw new TriggerError("invalid-config", "the metric is not a number", { remediation });
  return { value, endTime };
}

/** The order of the series is unspecified, so the highest is used. */
export async function readHighestSeries(
  readPage: (pageToken: string | undefined) => Promise<Page<LatestPoint, string>>,
  { valueIfNull, aggregationHint, noDataHint }: SeriesOptions,
): Promise<MetricSample> {
  const { items, incomplete } = await readPages(MAX_PAGES, readPage);
  if (incomplete)
    throw new TriggerError("response-too-large", `Cloud Monitoring: ${incomplete}`, { remediation: aggregationHint });
  const points = items.map((point) => parsePoint(point, aggregationHint));
  const [highest] = points.toSorted((left, right) => right.value - left.value);
  if (!highest) {
    const warning = `there is no data, so valueIfNull ${valueIfNull} is used`;
    if (valueIfNull !== undefined) return { value: valueIfNull, details: [], empty: true, warning };
    throw new TriggerError("unavailable", "Cloud Monitoring has no data for the query", { remediation: noDataHint });
  }
  const details = highest.endTime ? [{ label: "measured at", value: highest.endTime }] : [];
  const warning = `the highest of ${points.length} series is used: ${aggregationHint}`;
  return { value: highest.value, details, ...(points.length > 1 && { warning }) };
}
