// Reads a queue through SEMP v2's monitor API.
import { z } from "zod";
import { TriggerError } from "../../../util/errors.ts";
import type { HttpService, ServiceReader } from "../../clients/http-service.ts";
import type { HttpSession } from "../../clients/http-session.ts";
import { selectHighestDemand, selectMetrics } from "./broker.ts";
import { QUEUE_METRICS, type QueueValues } from "./queue-parameters.ts";

const QUEUE_FIELDS = "msgs,msgSpoolUsage,averageRxMsgRate,txUnackedMsgCount,spooledMsgCount";
/** SEMP v2 returns 400 for an object that does not exist. */
const REMEDIATIONS = { 400: "check messageVpn and queueName" };

const vpnSchema = z.object({ data: z.object({ state: z.string() }) }).describe("a SEMP v2 message VPN");
const queueSchema = z
  .object({
    collections: z.object({ msgs: z.object({ count: z.number() }) }),
    data: z.object({
      msgSpoolUsage: z.number(),
      averageRxMsgRate: z.number(),
      txUnackedMsgCount: z.number().optional(),
      spooledMsgCount: z.number().optional(),
    }),
  })
  .transform(({ collections, data }) => ({ ...data, messageCount: collections.msgs.count }))
  .describe("a SEMP v2 queue");

type QueueStats = z.infer<typeof queueSchema>;

async function readBroker(http: HttpSession, { messageVpn, queueName }: QueueValues): Promise<QueueStats> {
  const path = ["SEMP", "v2", "monitor", "msgVpns", messageVpn];
  const vpn = http.parseJson(await http.send({ path, query: { select: "state" } }), vpnSchema, REMEDIATIONS);
  // A standby broker responds too, without the queue's messages.
  if (vpn.data.state !== "up") {
    const remediation = "list both brokers of the redundancy group in solaceSempBaseURL";
    throw new TriggerError("unavailable", `message VPN ${messageVpn} is not up on ${http.endpoint}`, { remediation });
  }
  const response = await http.send({ path: [...path, "queues", queueName], query: { select: QUEUE_FIELDS } });
  return http.parseJson(response, queueSchema, REMEDIATIONS);
}

export function createQueueReader(values: QueueValues): ServiceReader {
  const urls = values.solaceSempBaseURL;
  let activeUrl = urls[0] as URL;

  /** Tries the broker that last succeeded first. */
  async function readQueue(service: HttpService): Promise<QueueStats> {
    const failures: TriggerError[] = [];
    for (const url of new Set([activeUrl, ...urls])) {
      try {
        const stats = await readBroker(service.openSession(url), values);
        activeUrl = url;
        return stats;
      } catch (error) {
        if (!(error instanceof TriggerError)) throw error;
        failures.push(error);
      }
    }
    // A standby's failure says less than that of the active broker.
    throw failures.find(({ code }) => code !== "unavailable") ?? failures[0];
  }

  return {
    async read(service) {
      const { messageCount, msgSpoolUsage, averageRxMsgRate, ...counters } = await readQueue(service);
      const figures = { msgcount: messageCount, msgspoolusage: msgSpoolUsage, msgrcvrate: averageRxMsgRate };
      const metrics = QUEUE_METRICS.map((metric) => ({ ...metric, value: figures[metric.suffix] }));
      const active = metrics.find(({ value, activationKey, scale }) => value > values[activationKey] * scale);
      const reason = active
        ? `${active.value} ${active.unit} is above ${active.activationKey}`
        : "no figure is above its activation value";
      const targeted = selectMetrics(metrics, values);
      const sample = { ...selectHighestDemand(targeted), activity: { active: active !== undefined, reason } };
      if (targeted.some(({ suffix }) => suffix !== "msgcount")) return sample;
      const { txUnackedMsgCount: inFlight, spooledMsgCount: arrivedTotal } = counters;
      const completedTotal = arrivedTotal === undefined ? undefined : arrivedTotal - messageCount;
      const flow = { waiting: Math.max(0, messageCount - (inFlight ?? 0)), inFlight, arrivedTotal, completedTotal };
      return { ...sample, includesInFlight: true, flow };
    },

    async readInFlight(service) {
      const { txUnackedMsgCount: count, spooledMsgCount, messageCount } = await readQueue(service);
      if (count === undefined) return { unavailable: "the broker does not report txUnackedMsgCount" };
      return { count, progress: spooledMsgCount === undefined ? undefined : spooledMsgCount - messageCount };
    },
  };
}
