// Reads message counts from Service Bus's management API, which returns Atom XML.
import type { RE2JS } from "re2js";
import { z } from "zod";
import { buildRequestUrl, createStatusError, type HttpRequest } from "../../../net/http.ts";
import { TriggerError } from "../../../util/errors.ts";
import { getAzureAuthorization } from "../../clients/authenticated-http.ts";
import { getSharedAccessToken } from "../../clients/azure-messaging.ts";
import { createHttpScaler } from "../../clients/http-scaler.ts";
import type { Authenticator, HttpSession } from "../../clients/http-session.ts";
import { getPagingTimeouts, readPages, sumValues } from "../../clients/paging.ts";
import { aggregateValues } from "../../clients/reducers.ts";
import { createXmlParser } from "../../clients/xml.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import { getMessagingConnection } from "../../parameters/azure-messaging.ts";
import type { ServiceBusValues } from "./parameters.ts";

const RESOURCE = "https://servicebus.azure.net";
const PAGE_SIZE = 100;
/** A namespace has at most 10,000 queues. */
const MAX_PAGES = 101;
const PERMISSION_HINT = "use a key with the Manage right, or assign the Azure Service Bus Data Owner role";
/** The title of the feed that is returned, with status 200, for a queue or topic that does not exist. */
const NOT_FOUND_TITLE = "Publicly Listed Services";

const count = z.string().regex(/^\d+$/).transform(Number);
const countsSchema = z.object({ ActiveMessageCount: count, DeadLetterMessageCount: count.optional() });
const descriptionSchema = z
  .object({ CountDetails: countsSchema.optional(), EntityAvailabilityStatus: z.string().optional() })
  .optional();
const entriesSchema = z.array(
  z.object({
    title: z.string(),
    content: z.object({ QueueDescription: descriptionSchema, SubscriptionDescription: descriptionSchema }),
  }),
);
const documentSchema = z
  .union([
    z.object({ entry: entriesSchema, title: z.undefined().optional() }),
    z.object({ feed: z.object({ title: z.string(), entry: entriesSchema.default([]) }) }).transform(({ feed }) => feed),
  ])
  .describe("a queue or subscription in Atom XML");
const parseDocument = createXmlParser(documentSchema, ["entry"]);

type Entry = z.infer<typeof entriesSchema>[number];

/** `entity` names what is missing if the path does not exist. */
async function readEntries(http: HttpSession, request: Partial<HttpRequest>, entity: string): Promise<Entry[]> {
  const response = await http.send({ ...request, query: { ...request.query, "api-version": "2021-05" } });
  const { status, body } = response;
  if (status !== 200 && status !== 404)
    throw createStatusError(http.endpoint, response, status === 401 || status === 403 ? PERMISSION_HINT : undefined);
  const document = status === 200 ? parseDocument(http.endpoint, body) : undefined;
  if (document && document.title !== NOT_FOUND_TITLE) return document.entry;
  throw createNotFoundError(http, entity);
}

function createNotFoundError({ endpoint }: HttpSession, entity: string): TriggerError {
  return new TriggerError("not-found", `${endpoint} has no ${entity}`, { remediation: "create it, or check the name" });
}

function getCounts({ endpoint }: HttpSession, { content }: Entry): z.infer<typeof countsSchema> {
  const counts = (content.QueueDescription ?? content.SubscriptionDescription)?.CountDetails;
  if (counts) return counts;
  const remediation = `for a topic, set topicName and subscriptionName; otherwise ${PERMISSION_HINT}`;
  throw new TriggerError("invalid-response", `${endpoint} returned no message count`, { remediation });
}

/** The counts of a partitioned entity are sums over its partitions. Its status is `Limited` while one is unavailable. */
function getIncompleteReason(entries: Entry[]): string | undefined {
  const isLimited = entries.some(
    ({ content }) =>
      (content.QueueDescription ?? content.SubscriptionDescription)?.EntityAvailabilityStatus === "Limited",
  );
  return isLimited ? "Service Bus reports that a partition is unavailable" : undefined;
}

const getSubscriptionsPath = (topicName = ""): string[] => [...topicName.split("/"), "Subscriptions"];

async function readEntity(http: HttpSession, values: ServiceBusValues): Promise<MetricSample> {
  const { queueName, topicName, subscriptionName = "" } = values;
  const path = queueName?.split("/") ?? [...getSubscriptionsPath(topicName), subscriptionName];
  const entity = queueName ? `queue ${queueName}` : `subscription ${subscriptionName} of topic ${topicName}`;
  const [entry, second] = await readEntries(http, { path }, entity);
  if (!entry || second) throw createNotFoundError(http, entity);
  const { ActiveMessageCount: value, DeadLetterMessageCount: deadLetterCount } = getCounts(http, entry);
  const details = [{ label: "active", value }];
  if (deadLetterCount) details.push({ label: "dead-lettered, not counted", value: deadLetterCount });
  return { value, details, includesInFlight: true, incomplete: getIncompleteReason([entry]) };
}

async function readMatches(
  http: HttpSession,
  url: URL,
  pattern: RE2JS,
  values: ServiceBusValues,
): Promise<MetricSample> {
  const { queueName, topicName, operation } = values;
  const kind = queueName ? "queue" : "subscription";
  const location = queueName ? { url: new URL("/$Resources/Queues", url) } : { path: getSubscriptionsPath(topicName) };
  const { items, incomplete } = await readPages(MAX_PAGES, async ($skip: number | undefined) => {
    const request = { ...location, query: { $skip, $top: PAGE_SIZE } };
    const entries = await readEntries(http, request, queueName ? "list of queues" : `topic ${topicName}`);
    return { items: entries, nextToken: entries.length < PAGE_SIZE ? undefined : ($skip ?? 0) + entries.length };
  });
  // The average of some entities is not a lower bound.
  if (incomplete) throw new TriggerError("response-too-large", `${http.endpoint} lists too many ${kind}s`);
  const matches = items.filter(({ title }) => pattern.matches(title));
  const counts = matches.map((entry) => getCounts(http, entry).ActiveMessageCount);
  const details = [
    { label: `matching ${kind}s`, value: counts.length },
    { label: "active", value: sumValues(counts) },
  ];
  const common = { details, includesInFlight: true, incomplete: getIncompleteReason(matches) };
  if (counts.length === 0) return { ...common, value: 0, empty: true, warning: `no ${kind} matches the pattern` };
  return { ...common, value: Math.floor(aggregateValues(counts, operation === "avg" ? "average" : operation)) };
}

async function compilePattern({ queueName, subscriptionName = "" }: ServiceBusValues): Promise<RE2JS> {
  const { RE2JS } = await import("re2js");
  try {
    return RE2JS.compile(queueName ?? subscriptionName);
  } catch {
    throw new TriggerError("invalid-config", `${queueName ? "queueName" : "subscriptionName"} is not an RE2 pattern`);
  }
}

export async function createServiceBusScaler(values: ServiceBusValues, context: ScalerContext): Promise<Scaler> {
  const { url, login } = getMessagingConnection(values.namespace, values, context);
  const pattern = values.useRegex ? await compilePattern(values) : undefined;
  const authenticate: Authenticator = async (request, _, signal) => {
    const authorization = login
      ? getSharedAccessToken(login, `${url.origin}${buildRequestUrl(request).pathname}`)
      : await getAzureAuthorization(RESOURCE, context, signal);
    return { ...request, headers: { authorization } };
  };
  return createHttpScaler({ url, auth: [authenticate], ...getPagingTimeouts(context) }, context, (http) =>
    pattern ? readMatches(http, url, pattern, values) : readEntity(http, values),
  );
}
