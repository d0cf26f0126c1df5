import { withBasicAuth } from "../../clients/http-auth.ts";
import { defineHttpServiceTrigger } from "../../clients/http-service-trigger.ts";
import type { TriggerDefinition, ValidationContext } from "../../definition.ts";
import { listQueryRows, parameters, ROW_PREFIX, type SumoValues } from "./parameters.ts";

/** A search job runs until it has read every log in the time range. */
const READ_TIMEOUT_MS = 120_000;

type Validation = ValidationContext<typeof parameters>;

function checkLogsQuery({ trigger, isSet, report }: Validation): void {
  for (const name of ["query", "resultField"] as const)
    if (!isSet(name)) report("error", name, `${name} is required for queryType logs`);
  if (listQueryRows(trigger.metadata).length > 0)
    report("error", "queryType", "query.ROW_ID keys are only for queryType metrics");
}

function checkMetricsQuery(values: Partial<SumoValues>, { trigger, isSet, report }: Validation): void {
  const rows = listQueryRows(trigger.metadata);
  if (isSet("query") === rows.length > 0) report("error", "query", "set either query or query.ROW_ID keys");
  else if (rows.length > 0 && !rows.some(({ rowId }) => rowId === values.resultQueryRowID))
    report("error", "resultQueryRowID", "resultQueryRowID must be the row ID of one query.ROW_ID key");
  if (rows.some(({ rowId, query }) => !rowId || !query))
    report("error", "query", "each query.ROW_ID key must have a row ID and a query");
  if (!isSet("quantization") || values.quantization === 0)
    report("error", "quantization", "quantization must be set, and above 0, for queryType metrics");
}

export const sumologic: TriggerDefinition = defineHttpServiceTrigger({
  type: "sumologic",
  doc: "Scales on a Sumo Logic log search or metrics query. A search that matches no logs is 0, and a metrics query without data is a failure. A read may take up to 2 minutes.",
  parameters,
  keyPrefix: ROW_PREFIX,
  example: {
    metadata: {
      host: "https://api.sumologic.com",
      queryType: "logs",
      query: "_sourceCategory=shop | count",
      resultField: "_count",
      timerange: "5m",
      threshold: "100",
    },
    auth: { accessID: "ACCESS_ID", accessKey: "ACCESS_KEY" },
  },

  validate(values, validation) {
    if (values.queryType === "logs") checkLogsQuery(validation);
    if (values.queryType === "metrics") checkMetricsQuery(values, validation);
  },
  getMetricSpec: ({ queryType }) => ({ name: `sumologic-${queryType}`, description: "the Sumo Logic query" }),

  getConnection: ({ host: url, unsafeSsl, accessID, accessKey }, { timeoutMs }) => ({
    url,
    tls: { unsafeSsl },
    auth: [withBasicAuth(accessID, accessKey)],
    requestTimeoutMs: timeoutMs,
    timeoutMs: Math.max(timeoutMs, READ_TIMEOUT_MS),
  }),
  async createReader(values, { metadata }) {
    if (values.queryType === "logs") return (await import("./logs.ts")).createLogsReader(values);
    return (await import("./metrics.ts")).createMetricsReader(values, listQueryRows(metadata));
  },
});
