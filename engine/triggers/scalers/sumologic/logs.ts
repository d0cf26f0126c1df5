// Sumo Logic's Search Job API: creates a job, waits for it, pages through its records and deletes it.
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { TriggerError } from "../../../util/errors.ts";
import type { ServiceReader } from "../../clients/http-service.ts";
import { buildEmptySample, parseFiniteNumber } from "../../clients/query-results.ts";
import type { MetricSample } from "../../definition.ts";
import { buildSample, SumoClient } from "./client.ts";
import type { SumoValues } from "./parameters.ts";

const JOBS_PATH = ["api", "v1", "search", "jobs"];
const PAGE_SIZE = 10_000;
const MAX_RECORDS = 100_000;
/** The API allows a user 4 requests per second. */
const MIN_POLL_INTERVAL_MS = 250;
const DELETE_TIMEOUT_MS = 10_000;
const QUERY_HINT = "run the query in Log Search";

const jobSchema = z.object({ id: z.string().min(1) }).describe("a Sumo Logic search job");
const statusSchema = z
  .object({
    state: z.string(),
    messageCount: z.number(),
    recordCount: z.number(),
    pendingErrors: z.array(z.unknown()).nullish(),
  })
  .describe("the status of a search job");
const recordsSchema = z
  .object({ records: z.array(z.object({ map: z.record(z.string(), z.unknown()) })).min(1) })
  .describe("a page of search records");

interface SearchJob {
  client: SumoClient;
  path: string[];
  values: SumoValues;
}

async function waitForJob(
  { client, path, values }: SearchJob,
  signal: AbortSignal,
): Promise<z.infer<typeof statusSchema>> {
  for (;;) {
    const status = await client.fetchJson({ path }, statusSchema);
    if (status.pendingErrors?.length || ["CANCELLED", "FORCE PAUSED"].includes(status.state))
      throw new TriggerError("unavailable", "the search job failed or was stopped", { remediation: QUERY_HINT });
    if (status.state === "DONE GATHERING RESULTS") return status;
    await sleep(Math.max(values.logsPollingInterval || 1000, MIN_POLL_INTERVAL_MS), undefined, { signal });
  }
}

async function readField({ client, path, values }: SearchJob, recordCount: number): Promise<number[]> {
  const { resultField = "" } = values;
  const fields: unknown[] = [];
  while (fields.length < recordCount) {
    const query = { offset: fields.length, limit: Math.min(PAGE_SIZE, recordCount - fields.length) };
    const { records } = await client.fetchJson({ path: [...path, "records"], query }, recordsSchema);
    // The API returns field names in lower case.
    for (const { map } of records) fields.push(map[resultField] ?? map[resultField.toLowerCase()]);
  }
  const numbers = fields.filter((field) => field !== undefined).map(parseFiniteNumber);
  if (numbers.length > 0 && numbers.every((number) => number !== undefined)) return numbers;
  const message = `the records have no number in the field ${resultField}`;
  throw new TriggerError("invalid-config", message, { remediation: "check resultField" });
}

async function readJob(job: SearchJob, signal: AbortSignal): Promise<MetricSample> {
  const { messageCount, recordCount } = await waitForJob(job, signal);
  if (recordCount === 0 && messageCount === 0) return buildEmptySample();
  if (recordCount === 0) {
    const remediation = "end the query with an aggregation, such as count";
    throw new TriggerError("invalid-config", "the search returned messages and no records", { remediation });
  }
  if (recordCount > MAX_RECORDS) {
    const message = `the search returned ${recordCount} records, and the limit is ${MAX_RECORDS}`;
    throw new TriggerError("response-too-large", message, { remediation: "aggregate them in the query" });
  }
  return buildSample(await readField(job, recordCount), job.values);
}

export function createLogsReader(values: SumoValues): ServiceReader {
  return {
    async read(service) {
      const client = new SumoClient(service, values);
      const to = Date.now();
      const json = { query: values.query, from: Math.round(to - values.timerange), to, timeZone: values.timezone };
      const path = [...JOBS_PATH, (await client.fetchJson({ path: JOBS_PATH, json }, jobSchema)).id];
      try {
        return await readJob({ client, path, values }, service.signal);
      } finally {
        // An organization has a limit on active jobs. One that is not deleted expires after 5 minutes.
        await client.sendRequest({ path, method: "DELETE" }, AbortSignal.timeout(DELETE_TIMEOUT_MS)).catch(() => {});
      }
    },
  };
}
