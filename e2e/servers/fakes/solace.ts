// A Solace broker's SEMP v2 queue monitor and SEMP v1 `show client` command, as in their references.
import { buildBasicAuthorization } from "../../../engine/net/url.ts";
import { type FakeResponse, type FakeServer, startFakeServer } from "./http-server.ts";

export interface SolaceClient {
  name: string;
  vpn?: string;
  /** Its average rate is half of this, and each message has 100 bytes. */
  messageRate: number;
  /** In its D-1 queue, each of one work unit. */
  queuedCount?: number;
}

export interface SolaceState {
  isStandby?: boolean;
  /** By name, in the message VPN `default`: `count`, and the attributes of the queue. */
  queues?: Record<string, Record<string, number>>;
  clients?: SolaceClient[];
}

const CLIENTS_PER_PAGE = 2;

function respondToMonitor(url: URL, { isStandby, queues = {} }: SolaceState): FakeResponse {
  const [vpn, , name] = url.pathname.split("/").slice(5).map(decodeURIComponent);
  const meta = { request: { method: "GET", uri: url.href }, responseCode: 200 };
  const error = { code: 6, description: "Could not find match", status: "NOT_FOUND" };
  if (vpn !== "default" || (name && !queues[name]))
    return { status: 400, body: { meta: { ...meta, error, responseCode: 400 } } };
  if (!name) return { body: { data: { state: isStandby ? "standby" : "up" }, meta } };
  const { count = 0, ...attributes } = queues[name] ?? {};
  const selected = url.searchParams.get("select")?.split(",") ?? [];
  const entries = Object.entries({ msgSpoolUsage: count * 100, averageRxMsgRate: 0, ...attributes });
  const data = Object.fromEntries(entries.filter(([attribute]) => selected.includes(attribute)));
  return { body: { collections: selected.includes("msgs") ? { msgs: { count } } : {}, data, meta } };
}

function formatElements(elements: Record<string, string | number>): string {
  return Object.entries(elements)
    .map(([name, content]) => `<${name}>${content}</${name}>`)
    .join("\n");
}

function formatClient(
  { name, vpn = "default", messageRate, queuedCount = 0 }: SolaceClient,
  hasQueues: boolean,
): string {
  const stats = formatElements({
    "current-egress-rate-per-second": messageRate,
    "average-egress-rate-per-minute": Math.floor(messageRate / 2),
    "current-egress-byte-rate-per-second": messageRate * 100,
    "average-egress-byte-rate-per-minute": messageRate * 50,
  });
  const queues = Object.entries({ "C-1": 7, "D-1": queuedCount }).map(([priority, length]) =>
    formatElements({
      "client-queue": formatElements({
        "queue-priority": priority,
        "length-msgs": length,
        "length-work": length,
        "high-water-mark-work": length,
        "max-work": 20_000,
        "discards-msgs": 0,
        "delivered-msgs": 0,
      }),
    }),
  );
  const data = hasQueues ? queues.join("") : formatElements({ stats });
  return `<client>${formatElements({ name, "message-vpn": vpn })}${data}</client>`;
}

function respondToCommand(command: string, { isStandby, clients = [] }: SolaceState): string {
  const pattern = /<name>\*([^<]*)\*<\/name>/.exec(command)?.[1];
  if (pattern === undefined) return "<parse-error>invalid message</parse-error>";
  const matches = clients.filter(({ name }) => !isStandby && name.includes(pattern));
  // A cookie names the last client of its page. Each client has its own VPN ID here, which is its index.
  const start = Number(/<fc-vpn-id>(\d+)/.exec(command)?.[1] ?? -1) + 1;
  const end = start + CLIENTS_PER_PAGE;
  const page = matches.slice(start, end).map((client) => formatClient(client, command.includes("<queues")));
  const cursor = formatElements({
    "following-client": "",
    "fc-vr-index": "primary",
    "fc-client-name": matches[end - 1]?.name ?? "",
    "fc-vpn-id": end - 1,
  });
  const nextCommand = command.replace(/(<following-client>.*)?<\/client>/s, () => `${cursor}</client>`);
  const cookie = end < matches.length ? formatElements({ "more-cookie": nextCommand }) : "";
  const router = formatElements({ "primary-virtual-router": page.join("") });
  return `<rpc><show><client>${router}</client></show></rpc>${cookie}<execute-result code="ok"/>`;
}

/** The user is `monitor`. Later changes to `state` apply. */
export function startSolace(password: string, state: SolaceState): Promise<FakeServer> {
  return startFakeServer(({ url, headers, body }) => {
    if (headers.authorization !== buildBasicAuthorization("monitor", password)) return { status: 401 };
    if (url.pathname.startsWith("/SEMP/v2/monitor/msgVpns/")) return respondToMonitor(url, state);
    if (url.pathname !== "/SEMP") return { status: 404 };
    return { body: `<rpc-reply semp-version="soltr/10_8VMR">${respondToCommand(body, state)}</rpc-reply>` };
  });
}
