// Sums the egress rates and D-1 queues of the matching clients.
import { z } from "zod";
import type { ServiceReader } from "../../clients/http-service.ts";
import type { HttpSession } from "../../clients/http-session.ts";
import { readNodes } from "../../clients/node-results.ts";
import { sumBy } from "../../clients/reducers.ts";
import { selectHighestDemand, selectMetrics } from "./broker.ts";
import { CLIENT_METRICS, type ClientValues } from "./client-parameters.ts";
import { listClients } from "./semp-v1.ts";

/** The size of the unit in which a broker measures a client's queue. */
const WORK_UNIT_BYTES = 2048;
const DIRECT_MESSAGE_QUEUE = "D-1";

const countSchema = z.string().regex(/^\d+$/).transform(Number);
const queueSchema = z.object({ "queue-priority": z.string(), "length-msgs": countSchema, "length-work": countSchema });
const clientQueuesSchema = z.object({ "client-queue": z.array(queueSchema).default([]) });

interface BrokerStats {
  /** Each client's rates, by element name. */
  rates: Record<string, number>[];
  queues: z.infer<typeof queueSchema>[];
}

export function createClientReader(values: ClientValues): ServiceReader {
  const { messageVpn, clientNamePattern: namePattern, queuedMessagesFactor } = values;
  const metrics = selectMetrics(CLIENT_METRICS, values);
  const ratesSchema = z.object({
    stats: z.object(Object.fromEntries(metrics.map(({ element }) => [element, countSchema]))),
  });

  async function readBroker(http: HttpSession): Promise<BrokerStats> {
    const clients = await listClients(http, { messageVpn, namePattern, options: "<stats/>" }, ratesSchema);
    if (clients.length === 0) return { rates: [], queues: [] };
    const queues = await listClients(
      http,
      { messageVpn, namePattern, options: "<stats/><queues/>" },
      clientQueuesSchema,
    );
    return {
      rates: clients.map(({ stats }) => stats),
      queues: queues
        .flatMap((client) => client["client-queue"])
        .filter((queue) => queue["queue-priority"] === DIRECT_MESSAGE_QUEUE),
    };
  }

  return {
    async read(service) {
      const { results, failure } = await readNodes(values.solaceSempBaseURL, (url) =>
        readBroker(service.openSession(url)),
      );
      // A standby broker responds successfully, with no clients.
      const active = results.find(({ rates }) => rates.length > 0);
      if (!active && failure) throw failure;
      const { rates = [], queues = [] } = active ?? {};
      const queued = {
        "messages/s": sumBy(queues, (queue) => queue["length-msgs"]),
        "bytes/s": sumBy(queues, (queue) => queue["length-work"]) * WORK_UNIT_BYTES,
      };
      const { details, ...demand } = selectHighestDemand(
        metrics.map((metric) => ({
          ...metric,
          value:
            sumBy(rates, (client) => client[metric.element] as number) + queued[metric.unit] * queuedMessagesFactor,
        })),
      );
      return {
        ...demand,
        activity: { active: true, reason: "a direct messaging trigger is always active" },
        warning: active ? undefined : "no connected client matches clientNamePattern and messageVpn",
        details: [
          ...details,
          { label: "clients", value: rates.length },
          { label: "queued messages", value: queued["messages/s"] },
        ],
      };
    },
  };
}
