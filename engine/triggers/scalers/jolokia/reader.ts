import { z } from "zod";
import { createInvalidResponseError, createStatusError } from "../../../net/http.ts";
import type { ServiceReader } from "../../clients/http-service.ts";
import type { HttpSession } from "../../clients/http-session.ts";
import { buildQueueUrl, type JolokiaDialect, type QueueAttributes } from "./queue.ts";

const REMEDIATIONS: Record<number, string> = {
  403: "check the user's role, and that Jolokia's access policy allows the origin in corsHeader",
  404: "check the broker and queue names, and that the queue exists",
};

const responseSchema = z.object({ status: z.number(), value: z.unknown().optional() }).describe("a Jolokia response");
const attributesSchema = z.record(z.string(), z.number());

type QueueStats = Record<keyof QueueAttributes, number>;

/** Jolokia reports most errors with HTTP status 200, and the real status in the body. */
async function readAttribute(http: HttpSession): Promise<number> {
  const response = await http.send();
  const { status, value } = http.parseJson(response, responseSchema, REMEDIATIONS);
  if (status !== 200) throw createStatusError(http.endpoint, { ...response, status }, REMEDIATIONS[status]);
  if (typeof value !== "number") throw createInvalidResponseError(http.endpoint, "a numeric MBean attribute");
  return value;
}

/** Returns undefined if the broker denies or lacks one of the attributes. */
async function readStats(http: HttpSession, url: URL, attributes: QueueAttributes): Promise<QueueStats | undefined> {
  const { value } = http.parseJson(await http.send({ url }), responseSchema, REMEDIATIONS);
  const values = attributesSchema.safeParse(value).data ?? {};
  const entries = Object.entries(attributes).map(([figure, attribute]) => [figure, values[attribute]]);
  return entries.every(([, count]) => count !== undefined) ? Object.fromEntries(entries) : undefined;
}

/** The URL that reads every attribute. Undefined if the template reads something other than the queue's size. */
function buildStatsUrl(dialect: JolokiaDialect, values: Record<string, unknown>): URL | undefined {
  const url = buildQueueUrl(dialect, values);
  const { size, ...counters } = dialect.attributes;
  if (!url?.pathname.endsWith(`/${size}`)) return undefined;
  url.pathname = [url.pathname, ...Object.values(counters)].join();
  return url;
}

export function createQueueReader(dialect: JolokiaDialect, values: Record<string, unknown>): ServiceReader {
  const { attributes, templateKey } = dialect;
  const statsUrl = buildStatsUrl(dialect, values);
  return {
    async read(http) {
      const stats = statsUrl && (await readStats(http, statsUrl, attributes));
      if (!stats) {
        const value = await readAttribute(http);
        return { value, includesInFlight: statsUrl && true, details: [{ label: "MBean attribute", value }] };
      }
      const { size, inFlight, arrived, completed, consumers } = stats;
      return {
        value: size,
        includesInFlight: true,
        flow: { waiting: Math.max(0, size - inFlight), inFlight, arrivedTotal: arrived, completedTotal: completed },
        details: [
          { label: "messages", value: size },
          { label: "unacknowledged", value: inFlight },
          { label: "consumers", value: consumers },
        ],
      };
    },

    async readInFlight(http) {
      if (!statsUrl) return { unavailable: `${templateKey} does not end with /${attributes.size}` };
      const stats = await readStats(http, statsUrl, attributes);
      // A count without consumers is stale: closing a consumer returns its messages to the queue.
      if (stats) return { count: stats.consumers > 0 ? stats.inFlight : 0, progress: stats.completed };
      // Throws if the cause is not specific to the counters.
      await readAttribute(http);
      return { unavailable: `Jolokia does not return ${attributes.inFlight}: allow the user to read every attribute` };
    },
  };
}
