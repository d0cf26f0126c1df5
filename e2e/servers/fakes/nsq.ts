// nsqlookupd's GET /lookup and nsqd's GET /stats, as in NSQ's documentation. Both know only the topic `jobs`.
import { LOOPBACK } from "../../harness/process/ports.ts";
import { type FakeServer, startFakeServer } from "./http-server.ts";

const NOT_FOUND = { status: 404, body: { message: "NOT_FOUND" } };
const CHANNEL_DEFAULTS = {
  channel_name: "workers",
  depth: 0,
  in_flight_count: 0,
  deferred_count: 0,
  message_count: 0,
  paused: false,
};

/** Each of `channels` overrides the fields of an empty channel named `workers`. Undefined: the topic was deleted. */
export function startNsqd(channels: object[] | undefined, topicDepth = 0): Promise<FakeServer> {
  return startFakeServer(({ url: { pathname, searchParams } }) => {
    if (pathname !== "/stats") return NOT_FOUND;
    if (searchParams.get("format") !== "json") return { body: "nsqd v1.3.0" };
    const clients = searchParams.get("include_clients") === "false" && { clients: null };
    const stats = channels?.map((channel) => ({ ...CHANNEL_DEFAULTS, clients: [], ...channel, ...clients }));
    const hasTopic = stats !== undefined && searchParams.get("topic") === "jobs";
    const topics = hasTopic ? [{ topic_name: "jobs", depth: topicDepth, channels: stats }] : null;
    return { body: { version: "1.3.0", health: "OK", topics } };
  });
}

export function startNsqLookupd(nsqdPorts: number[]): Promise<FakeServer> {
  return startFakeServer(({ url: { pathname, searchParams } }) => {
    if (pathname !== "/lookup") return NOT_FOUND;
    if (searchParams.get("topic") !== "jobs") return { status: 404, body: { message: "TOPIC_NOT_FOUND" } };
    const producers = nsqdPorts.map((port) => ({ broadcast_address: LOOPBACK, http_port: port, version: "1.3.0" }));
    return { body: { channels: ["workers"], producers } };
  });
}
