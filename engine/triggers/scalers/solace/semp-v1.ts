// The `show client` command of SEMP v1, which is XML over HTTP.
import { XMLParser } from "fast-xml-parser";
import { z } from "zod";
import { createInvalidResponseError, createStatusError } from "../../../net/http.ts";
import { TriggerError } from "../../../util/errors.ts";
import type { HttpSession } from "../../clients/http-session.ts";

const MAX_PAGES = 50;
const EXPECTED = "a SEMP v1 reply";

const parser = new XMLParser({
  processEntities: false,
  parseTagValue: false,
  ignoreAttributes: false,
  // The command for the next page is sent back unparsed.
  stopNodes: ["rpc-reply.more-cookie"],
  isArray: (name, path) => name === "client-queue" || String(path).endsWith("-virtual-router.client"),
});

/** The parser returns an empty string for an element without children. */
function defineOptionalElement<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return z.preprocess((value) => value || undefined, schema.optional()).optional();
}

const routerSchema = defineOptionalElement(z.object({ client: z.array(z.looseObject({ "message-vpn": z.string() })) }));
const routersSchema = z.object({ "primary-virtual-router": routerSchema, "backup-virtual-router": routerSchema });
const replySchema = z.object({
  "rpc-reply": z.object({
    rpc: z.object({ show: z.object({ client: defineOptionalElement(routersSchema) }) }).optional(),
    "execute-result": z.object({ "@_code": z.string() }).optional(),
    "permission-error": z.unknown().optional(),
    "more-cookie": z.string().optional(),
  }),
});

function parseReply(endpoint: string, body: string): z.infer<typeof replySchema>["rpc-reply"] {
  try {
    return replySchema.parse(parser.parse(body, true))["rpc-reply"];
  } catch {
    throw createInvalidResponseError(endpoint, EXPECTED);
  }
}

function escapeXml(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** Returns the clients of `messageVpn` whose name contains `namePattern`. `options` is the XML that selects their data. */
export async function listClients<T>(
  http: HttpSession,
  { messageVpn, namePattern, options }: Record<"messageVpn" | "namePattern" | "options", string>,
  clientSchema: z.ZodType<T>,
): Promise<T[]> {
  const clients: unknown[] = [];
  let body: string | undefined =
    `<rpc><show><client><name>*${escapeXml(namePattern)}*</name>${options}</client></show></rpc>`;
  for (let pageCount = 0; body; pageCount++) {
    if (pageCount === MAX_PAGES) {
      const remediation = "make clientNamePattern more specific";
      throw new TriggerError("response-too-large", `the reply has more than ${MAX_PAGES} pages`, { remediation });
    }
    const response = await http.send({ path: ["SEMP"], headers: { "content-type": "application/xml" }, body });
    if (response.status !== 200) throw createStatusError(http.endpoint, response);
    const reply = parseReply(http.endpoint, response.body);
    if (reply["execute-result"]?.["@_code"] !== "ok" || !reply.rpc) {
      const code = reply["permission-error"] === undefined ? "unavailable" : "forbidden";
      const remediation = "check that the user may run show client over SEMP v1";
      throw new TriggerError(code, `${http.endpoint} rejected the show client command`, { remediation });
    }
    const page = Object.values(reply.rpc.show.client ?? {}).flatMap((router) => router?.client ?? []);
    clients.push(...page.filter((client) => client["message-vpn"] === escapeXml(messageVpn)));
    body = reply["more-cookie"]?.trim();
  }
  const result = z.array(clientSchema).safeParse(clients);
  if (!result.success) throw createInvalidResponseError(http.endpoint, `${EXPECTED} with client statistics`);
  return result.data;
}
