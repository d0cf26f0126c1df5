import { z } from "zod";
import { stripBrackets } from "../../../net/egress-policy.ts";
import { acquireHttp, parseResponse } from "../../../net/http.ts";
import { buildBasicAuthorization } from "../../../net/url.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import type { InFlightWork } from "../../in-flight.ts";
import { matchesRequest, matchesStereotype } from "./capabilities.ts";
import type { GridValues } from "./parameters.ts";

const QUERY = `{
  nodesInfo { nodes { id uri status sessionCount maxSession stereotypes sessions { id slot { stereotype } } } }
  sessionsInfo { sessionQueueRequests }
}`;

/** The Grid returns capabilities as JSON inside strings. */
function defineEmbeddedJson<T>(schema: z.ZodType<T>): z.ZodType<T> {
  const parseText = (text: string): unknown => {
    try {
      return JSON.parse(text);
    } catch {
      return undefined;
    }
  };
  return z.string().transform(parseText).pipe(schema);
}

const capabilitiesSchema = z.record(z.string(), z.unknown());
const nodeSchema = z.object({
  id: z.string(),
  uri: z.string(),
  status: z.string(),
  sessionCount: z.number(),
  maxSession: z.number(),
  stereotypes: defineEmbeddedJson(z.array(z.object({ slots: z.number(), stereotype: capabilitiesSchema }))),
  sessions: z.array(
    z.object({ id: z.string(), slot: z.object({ stereotype: defineEmbeddedJson(capabilitiesSchema) }) }),
  ),
});
const gridSchema = z
  .object({
    data: z.object({
      nodesInfo: z.object({ nodes: z.array(nodeSchema) }),
      sessionsInfo: z.object({ sessionQueueRequests: z.array(defineEmbeddedJson(capabilitiesSchema)) }),
    }),
  })
  .describe("the nodes and session queue of a Selenium Grid");

type Grid = z.infer<typeof gridSchema>["data"];
type MatchingNode = { id: string; uri: string; sessionIds: string[]; freeSlotCount: number };

function listMatchingNodes({ nodesInfo }: Grid, values: GridValues): MatchingNode[] {
  return nodesInfo.nodes.flatMap(({ id, uri, status, sessionCount, maxSession, stereotypes, sessions }) => {
    const slotCount = stereotypes
      .filter(({ stereotype }) => matchesStereotype(stereotype, values))
      .reduce((sum, { slots }) => sum + slots, 0);
    const sessionIds = sessions.filter(({ slot }) => matchesStereotype(slot.stereotype, values)).map((item) => item.id);
    const capacity = Math.min(maxSession - sessionCount, slotCount - sessionIds.length);
    const freeSlotCount = status === "UP" ? Math.max(0, capacity) : 0;
    return slotCount > 0 || sessionIds.length > 0 ? { id, uri, sessionIds, freeSlotCount } : [];
  });
}

function buildSample(grid: Grid, values: GridValues): MetricSample {
  const nodes = listMatchingNodes(grid, values);
  const requests = grid.sessionsInfo.sessionQueueRequests;
  const waiting = requests.filter((request) => matchesRequest(request, values)).length;
  const inFlight = nodes.reduce((sum, { sessionIds }) => sum + sessionIds.length, 0);
  const freeSlotCount = nodes.reduce((sum, node) => sum + node.freeSlotCount, 0);
  const newNodeCount = Math.ceil(Math.max(0, waiting - freeSlotCount) / Math.max(1, values.nodeMaxSessions));
  return {
    value: newNodeCount + inFlight,
    includesInFlight: true,
    details: [
      { label: "queued requests", value: waiting },
      { label: "requests for other capabilities", value: requests.length - waiting },
      { label: "free slots", value: freeSlotCount },
      { label: "running sessions", value: inFlight },
    ],
  };
}

function buildInFlightWork(grid: Grid, values: GridValues): InFlightWork {
  const consumers = listMatchingNodes(grid, values).map(({ id, uri, sessionIds }) => {
    const host = stripBrackets(URL.parse(uri)?.hostname ?? "");
    return { id, address: host, name: host, count: sessionIds.length, progress: sessionIds.toSorted().join() };
  });
  return { count: consumers.reduce((sum, { count }) => sum + count, 0), consumers };
}

function getAuthorization({ authType, username, password, accessToken }: GridValues): string | undefined {
  const isBasic = authType?.toLowerCase() === "basic";
  if ((isBasic || !authType) && username && password) return buildBasicAuthorization(username, password);
  return accessToken && !isBasic ? `${authType ?? ""} ${accessToken}`.trim() : undefined;
}

export function createGridScaler(values: GridValues, context: ScalerContext): Scaler {
  const { value: client, release } = acquireHttp(values.url, values, context);
  const authorization = getAuthorization(values);
  const request = { url: values.url, json: { query: QUERY }, headers: authorization ? { authorization } : undefined };
  const getGrid = async (signal: AbortSignal): Promise<Grid> =>
    parseResponse(client.endpoint, await client.send(request, signal), gridSchema, { 404: "url must end in /graphql" })
      .data;
  return {
    endpoint: client.endpoint,
    read: async (signal) => buildSample(await getGrid(signal), values),
    readInFlight: async (signal) => buildInFlightWork(await getGrid(signal), values),
    close: release,
  };
}
