// The commands for each metric, independent of the topology.
import { TriggerError } from "../../../util/errors.ts";
import type { BacklogFlow, MetricSample } from "../../definition.ts";

export type SendCommand = (command: string, ...args: string[]) => Promise<unknown>;

/** An error reply. Its text is matched, and never shown. */
export class ErrorResponse extends Error {}

const LENGTH_COMMANDS = new Map([
  ["list", "LLEN"],
  ["set", "SCARD"],
  ["zset", "ZCARD"],
  ["hash", "HLEN"],
]);
const MAX_COUNTED_ENTRIES = 1000;
const NO_KEY: MetricSample = {
  value: 0,
  flow: { waiting: 0 },
  includesInFlight: false,
  details: [{ label: "key", value: "does not exist, so it is empty" }],
};

export function parseCount(reply: unknown): number {
  if (typeof reply === "number" && reply >= 0) return reply;
  throw new TriggerError("invalid-response", "invalid response from Redis: expected a count");
}

export function parseItems(reply: unknown): unknown[] {
  if (Array.isArray(reply)) return reply;
  throw new TriggerError("invalid-response", "invalid response from Redis: expected an array");
}

export function parseFields(reply: unknown): Map<unknown, unknown> {
  return new Map(parseItems(reply).flatMap((name, index, all) => (index % 2 ? [] : [[name, all[index + 1]] as const])));
}

export async function readLength(send: SendCommand, key: string): Promise<MetricSample> {
  const type = String(await send("TYPE", key));
  if (type === "none") return NO_KEY;
  const command = LENGTH_COMMANDS.get(type);
  if (!command) {
    throw new TriggerError("invalid-config", `key ${key} is not a list, set, sorted set or hash`, {
      remediation: type === "stream" ? "it is a stream: use a redis-streams trigger" : "check listName",
    });
  }
  const value = parseCount(await send(command, key));
  const details = [
    { label: "key type", value: type },
    { label: "length", value },
  ];
  // A consumer pops from a list, but may leave an item in any other type while it works.
  return { value, flow: { waiting: value }, details, ...(type === "list" && { includesInFlight: false }) };
}

export async function readStreamLength(
  send: SendCommand,
  stream: string,
  needsCounters = false,
): Promise<MetricSample> {
  const [length, counters] = await Promise.all([
    send("XLEN", stream),
    needsCounters && readStreamCounters(send, stream),
  ]);
  const value = parseCount(length);
  const flow = { waiting: value, ...counters };
  return { value, flow, details: [{ label: "stream length", value }], includesInFlight: true };
}

/** A deleted entry counts as completed. Undefined if the stream is missing, the ACL denies XINFO, or before Redis 7. */
async function readStreamCounters(send: SendCommand, stream: string): Promise<Partial<BacklogFlow> | undefined> {
  const info = await send("XINFO", "STREAM", stream)
    .then(parseFields)
    .catch(() => undefined);
  const [addedCount, length] = [info?.get("entries-added"), info?.get("length")];
  if (typeof addedCount !== "number" || typeof length !== "number") return undefined;
  return { arrivedTotal: addedCount, completedTotal: addedCount - length };
}

/** Redis has no read counter before version 7, and none for a group until its first read. */
function getGroupFlow(group: Map<unknown, unknown>, waiting: number): BacklogFlow {
  const inFlight = parseCount(group.get("pending"));
  const readCount = group.get("entries-read");
  if (typeof readCount !== "number" || group.get("lag") !== waiting) return { waiting, inFlight };
  return { waiting, inFlight, arrivedTotal: readCount + waiting, completedTotal: readCount - inFlight };
}

export async function readPending(send: SendCommand, stream: string, group: string): Promise<MetricSample> {
  const summary = await send("XPENDING", stream, group).then(parseItems, (error: unknown) => {
    if (!(error instanceof ErrorResponse && error.message.startsWith("NOGROUP"))) throw error;
  });
  // Consumers often create their stream and group, and none may have run yet.
  if (!summary) {
    const warning = `stream ${stream} or its group ${group} does not exist yet, so no entry is pending`;
    return { value: 0, details: [{ label: "pending", value: 0 }], includesInFlight: true, warning };
  }
  const [total, , , consumers] = summary;
  const value = parseCount(total);
  const details = [
    { label: "pending", value },
    { label: "consumers that hold them", value: parseItems(consumers ?? []).length },
  ];
  const sample: MetricSample = { value, details, includesInFlight: true };
  if (value > 0 || !(await hasUndeliveredEntries(send, stream, group))) return sample;
  return { ...sample, incomplete: `group ${group} has no pending entries, but has undelivered entries` };
}

/** False also where the server or the user's ACL rejects XINFO or XRANGE, which pending entries do not require. */
async function hasUndeliveredEntries(send: SendCommand, stream: string, groupName: string): Promise<boolean> {
  try {
    const groups = parseItems(await send("XINFO", "GROUPS", stream)).map(parseFields);
    const group = groups.find((item) => item.get("name") === groupName);
    if (!group || group.get("lag") === 0) return false;
    return parseItems(await send("XRANGE", stream, `(${group.get("last-delivered-id")}`, "+", "COUNT", "1")).length > 0;
  } catch (error) {
    if (error instanceof ErrorResponse && /^(NOPERM|ERR) /.test(error.message)) return false;
    throw error;
  }
}

export async function readLag(send: SendCommand, stream: string, groupName: string): Promise<MetricSample> {
  const groups = await send("XINFO", "GROUPS", stream).then(parseItems, (error: unknown) => {
    if (!(error instanceof ErrorResponse && /no such key/i.test(error.message))) throw error;
  });
  if (!groups) return NO_KEY;
  const group = groups.map(parseFields).find((item) => item.get("name") === groupName);
  // Consumers often create their group, and none may have run yet.
  if (!group) {
    const warning = `group ${groupName} does not exist yet, so the whole stream counts as lag`;
    return { ...(await readStreamLength(send, stream)), warning, includesInFlight: false };
  }
  const lag = group.get("lag");
  const lastId = String(group.get("last-delivered-id"));
  const counted = typeof lag === "number" && lag >= 0 ? { value: lag } : await countEntriesAfter(send, stream, lastId);
  const details = [
    { label: "lag", value: counted.value },
    { label: "pending, not counted", value: parseCount(group.get("pending")) },
    { label: "consumers", value: parseCount(group.get("consumers")) },
  ];
  return { ...counted, flow: getGroupFlow(group, counted.value), details, includesInFlight: false };
}

/** Redis reports no lag after an undelivered entry is deleted, or before version 7. */
async function countEntriesAfter(
  send: SendCommand,
  stream: string,
  id: string,
): Promise<{ value: number; warning?: string }> {
  const { length } = parseItems(await send("XRANGE", stream, `(${id}`, "+", "COUNT", String(MAX_COUNTED_ENTRIES)));
  if (length < MAX_COUNTED_ENTRIES) return { value: length };
  const warning = `Redis does not report this group's lag, which is at least ${length}, so the stream length is used`;
  return { value: parseCount(await send("XLEN", stream)), warning };
}
