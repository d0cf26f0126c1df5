// What Sumo Logic's two query APIs share: retries, session cookies and the aggregation of a result.
import { setTimeout as sleep } from "node:timers/promises";
import type { z } from "zod";
import type { HttpRequest, HttpResponse } from "../../../net/http.ts";
import { computeBackoff } from "../../../util/timing.ts";
import type { HttpService } from "../../clients/http-service.ts";
import { aggregateValues } from "../../clients/reducers.ts";
import type { MetricSample } from "../../definition.ts";
import type { SumoValues } from "./parameters.ts";

const BACKOFF = { baseMs: 500, maxMs: 8000, jitter: true };
const DEFAULT_ATTEMPTS = 3;
const REMEDIATIONS = {
  400: "check the query, timerange and timezone",
  401: "check accessID and accessKey, and that host is the account's deployment",
};
const AGGREGATIONS = { Avg: "average", Sum: "sum", Min: "min", Max: "max" } as const;

/** The client for one read. The Search Job API routes each request of a job by its cookies. */
export class SumoClient {
  /** `name=value`, by name. */
  readonly #cookies = new Map<string, string>();

  constructor(
    private readonly service: HttpService,
    private readonly values: SumoValues,
  ) {}

  /** A response with Retry-After is not retried here, because the controller delays the next read. */
  async fetchJson<T>(request: Partial<HttpRequest>, schema: z.ZodType<T>): Promise<T> {
    const { signal } = this.service;
    for (let attempt = 1; ; attempt++) {
      const response = await this.sendRequest(request, signal);
      const isRetryable = (response.status === 429 || response.status >= 500) && !response.headers["retry-after"];
      if (!isRetryable || attempt >= (this.values.maxRetries || DEFAULT_ATTEMPTS))
        return this.service.parseJson(response, schema, REMEDIATIONS);
      await sleep(computeBackoff(attempt, BACKOFF), undefined, { signal });
    }
  }

  async sendRequest(request: Partial<HttpRequest>, signal: AbortSignal): Promise<HttpResponse> {
    const cookie = [...this.#cookies.values()].join("; ");
    const headers = { accept: "application/json", ...(cookie && { cookie }) };
    const response = await this.service.openSession(this.values.host, signal).send({ ...request, headers });
    for (const header of response.headers["set-cookie"] ?? []) {
      const [pair, name] = /^([^=;]+)=[^;]*/.exec(header) ?? [];
      if (pair && name) this.#cookies.set(name, pair);
    }
    return response;
  }
}

/** `numbers` must not be empty. */
export function buildSample(numbers: number[], { queryAggregator }: SumoValues): MetricSample {
  const details = [{ label: `${queryAggregator} of`, value: `${numbers.length} values` }];
  if (queryAggregator === "Count") return { value: numbers.length, details };
  if (queryAggregator === "Latest") return { value: numbers.at(-1) as number, details };
  return { value: aggregateValues(numbers, AGGREGATIONS[queryAggregator]), details };
}
