import type { Values } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";

export const ROW_PREFIX = "query.";

const AGGREGATIONS = ["Avg", "Sum", "Count", "Min", "Max"] as const;

export const parameters = {
  host: param.url("The API endpoint of the account's deployment.", { required: true }),
  queryType: param.enum(["logs", "metrics"], "The kind of query.", { required: true }),
  query: param.string("An aggregate log query, or a metrics query. For several rows, set `query.ROW_ID` keys instead."),
  timerange: param.duration("The length of the time range, which ends now.", { required: true }),
  timezone: param.string("Logs: the time zone of the search.", { default: "UTC" }),
  queryAggregator: param.enum(["Latest", ...AGGREGATIONS], "How to combine the records or points.", { default: "Avg" }),
  ...defineTargetParameters("threshold", "activationThreshold", { required: true }),
  resultField: param.string("Logs: the field that has the number."),
  logsPollingInterval: param.duration("Logs: the delay between polls of the search job.", { default: "1s" }),
  resultQueryRowID: param.string("Metrics: the row that has the result, among the `query.ROW_ID` keys."),
  quantization: param.duration("Metrics: the length of a time bucket."),
  rollup: param.enum(AGGREGATIONS, "Metrics: how to combine the points of a bucket.", { default: "Avg" }),
  maxRetries: param.nonNegativeInteger("The most attempts of a request that gets 429 or 5xx.", { default: "3" }),
  accessID: param.auth("The ID of an access key.", { required: true }),
  accessKey: param.secret("The access key.", { required: true }),
  unsafeSsl: param.boolean("Accept any server certificate.", { default: "false" }),
};

export type SumoValues = Values<typeof parameters>;

/** The `query.ROW_ID` keys of a trigger's metadata. */
export function listQueryRows(metadata: Record<string, string>): { rowId: string; query: string }[] {
  return Object.entries(metadata)
    .filter(([key]) => key.startsWith(ROW_PREFIX))
    .map(([key, query]) => ({ rowId: key.slice(ROW_PREFIX.length), query }));
}
