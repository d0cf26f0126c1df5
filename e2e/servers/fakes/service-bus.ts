// Service Bus's management API as in its REST reference.
import type { KeyPair } from "../../harness/pki.ts";
import { hasAudience, isValidSignature } from "./azure-tokens.ts";
import { type FakeResponse, type FakeServer, startFakeServer } from "./http-server.ts";

export interface FakeServiceBus extends FakeServer {
  /** The active messages of each queue. */
  queues: Map<string, number>;
  /** By topic, the active messages of each subscription. */
  topics: Map<string, Record<string, number>>;
  /** The names of the queues and subscriptions that have an unavailable partition. */
  limitedEntities: Set<string>;
}

const ATOM = 'xmlns="http://www.w3.org/2005/Atom"';
const TIME = "2025-01-01T00:00:00Z";
const DEAD_LETTER_COUNT = 50;

function formatEntry(kind: string, name: string, activeCount: number, isLimited: boolean): string {
  const counts = {
    Active: activeCount,
    DeadLetter: DEAD_LETTER_COUNT,
    Scheduled: 7,
    Transfer: 0,
    TransferDeadLetter: 0,
  };
  const details = Object.entries(counts).map(
    ([state, count]) => `<d2p1:${state}MessageCount>${count}</d2p1:${state}MessageCount>`,
  );
  return `<entry ${ATOM}><title type="text">${name}</title><content type="application/xml">
    <${kind}Description xmlns="http://schemas.microsoft.com/netservices/2010/10/servicebus/connect">
      <MessageCount>${activeCount + DEAD_LETTER_COUNT + 7}</MessageCount>
      <CreatedAt>${TIME}</CreatedAt><UpdatedAt>${TIME}</UpdatedAt><AccessedAt>${TIME}</AccessedAt>
      <CountDetails xmlns:d2p1="http://schemas.microsoft.com/netservices/2011/06/servicebus">${details.join("")}</CountDetails>
      <EntityAvailabilityStatus>${isLimited ? "Limited" : "Available"}</EntityAvailabilityStatus>
    </${kind}Description></content></entry>`;
}

const buildFeed = (title: string, entries = ""): string =>
  `<feed ${ATOM}><title type="text">${title}</title>${entries}</feed>`;

export async function startServiceBus(tls?: KeyPair): Promise<FakeServiceBus> {
  const queues: FakeServiceBus["queues"] = new Map();
  const topics: FakeServiceBus["topics"] = new Map();
  const limitedEntities = new Set<string>();
  const buildEntry = (kind: string, name: string, activeCount: number): string =>
    formatEntry(kind, name, activeCount, limitedEntities.has(name));

  function listEntities(kind: string, entities: [string, number][], { searchParams }: URL): FakeResponse {
    const skip = Number(searchParams.get("$skip"));
    const page = entities.slice(skip, skip + Number(searchParams.get("$top") ?? 100));
    return { body: buildFeed(`${kind}s`, page.map((entity) => buildEntry(kind, ...entity)).join("")) };
  }

  const server = await startFakeServer(({ url, headers: { authorization } }) => {
    if (!isValidSignature(authorization, url.pathname) && !hasAudience(authorization, "https://servicebus.azure.net"))
      return { status: 401, body: "<Error><Code>401</Code><Detail>CANARY</Detail></Error>" };
    if (!url.searchParams.has("api-version")) return { status: 400 };
    if (url.pathname === "/$Resources/Queues") return listEntities("Queue", [...queues], url);
    const [, name = "", isTopic, subscription] = /^\/(.*?)(\/subscriptions\/?(.*))?$/i.exec(url.pathname) ?? [];
    const [queueCount, subscriptions] = [queues.get(name), topics.get(name)];
    if (!isTopic && queueCount !== undefined) return { body: buildEntry("Queue", name, queueCount) };
    if (!subscriptions) return { body: buildFeed("Publicly Listed Services") };
    if (!isTopic) return { body: buildEntry("Topic", name, 0) };
    if (!subscription) return listEntities("Subscription", Object.entries(subscriptions), url);
    const count = subscriptions[subscription];
    return count === undefined ? { status: 404 } : { body: buildEntry("Subscription", subscription, count) };
  }, tls);
  return { ...server, queues, topics, limitedEntities };
}
