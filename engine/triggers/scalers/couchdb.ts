import { z } from "zod";
import { formatAddress } from "../../net/address.ts";
import type { HttpResponse } from "../../net/http.ts";
import { buildBasicAuthorization } from "../../net/url.ts";
import type { HttpSession } from "../clients/http-session.ts";
import { defineTrigger, type TriggerDefinition } from "../definition.ts";
import { defineTargetParameters, param } from "../parameters/param.ts";
import { checkServerAddress, hostType, parseJsonObject, portType } from "../parameters/store-parameters.ts";
import { checkTls, tlsParameters } from "../parameters/tls-parameters.ts";
import { defineParameterType } from "../parameters/types.ts";

const from = ["auth", "metadata"] as const;
/** Without a limit, CouchDB returns 25 documents. */
const MAX_DOCUMENTS = 10_000;
/** KEDA has no query timeout. */
const QUERY_TIMEOUT_MS = 30_000;
/** KEDA ignores `username`, so a manifest that works there may have any name beside this user's password. */
const KEDA_USER = "admin";
const REMEDIATIONS = { 400: "check the operators in query", 401: "check username and password", 404: "check dbName" };

const findQuery = defineParameterType("a JSON object with a selector", (input) => {
  const { selector, use_index } = parseJsonObject(input) ?? {};
  return selector && typeof selector === "object" ? { selector, use_index } : undefined;
});
const resultSchema = z.lazy(() => z.object({ docs: z.array(z.unknown()) })).describe("the result of a Mango query");

function isDenied({ status }: HttpResponse): boolean {
  return status === 401 || status === 403;
}

export const couchdb: TriggerDefinition = defineTrigger({
  type: "couchdb",
  doc: "Scales on the number of CouchDB documents that match a Mango query, up to 10,000.",
  scalerName: "couchDBScaler",
  parameters: {
    dbName: param.string("The database.", { from, required: true }),
    query: param.custom(findQuery, "Its `selector` and `use_index` are used.", { required: true }),
    ...defineTargetParameters("queryValue", "activationQueryValue"),
    connectionString: param.url("The server, instead of `host` and `port`.", { from: [...from, "env"] }),
    host: param.custom(hostType, "The server, over HTTP.", { from }),
    port: param.custom(portType, "The server's port.", { from, default: "5984" }),
    username: param.string("The user. If the server rejects it, the login is `admin`, which KEDA always uses.", {
      from,
      default: KEDA_USER,
    }),
    password: param.secret("The password, if `connectionString` has none.", { from: [...from, "env"] }),
    ...tlsParameters,
  },
  example: {
    metadata: {
      host: "couchdb.shop.svc",
      dbName: "jobs",
      query: '{"selector": {"state": "pending"}}',
      queryValue: "10",
    },
    auth: { username: "admin", password: "PASSWORD" },
  },

  validate(_, validation) {
    checkServerAddress(validation, ["port"]);
    checkTls(validation);
  },

  // The misspelled prefix is KEDA's.
  getMetricSpec: ({ dbName }) => ({
    name: dbName ? `coucdb-${dbName}` : "coucdb",
    description: "the CouchDB query",
    unit: "documents",
  }),

  async createScaler(values, context) {
    const { createHttpScaler } = await import("../clients/http-scaler.ts");
    const { connectionString, host = "", port, username, password, dbName, query } = values;
    const url = connectionString ?? new URL(`http://${formatAddress({ host, port })}`);
    const find = { path: [dbName, "_find"], json: { ...query, fields: ["_id"], limit: MAX_DOCUMENTS } };
    const sendsPassword = password && !url.password;
    // The last user that the server accepted is first, because CouchDB locks a user out after repeated failed logins.
    let users = sendsPassword ? [...new Set([username, KEDA_USER])] : [username];

    async function sendQuery(http: HttpSession): Promise<{ response: HttpResponse; user: string }> {
      const sendAsUser = async (user: string) => {
        const headers = sendsPassword ? { authorization: buildBasicAuthorization(user, password) } : undefined;
        return { response: await http.send({ ...find, headers }), user };
      };
      const [firstUser = username, otherUser] = users;
      const first = await sendAsUser(firstUser);
      if (!otherUser || !isDenied(first.response)) return first;
      const second = await sendAsUser(otherUser);
      if (isDenied(second.response)) return first;
      users = [otherUser, firstUser];
      return second;
    }

    return createHttpScaler({ url, tls: values, timeoutMs: QUERY_TIMEOUT_MS }, context, async (http) => {
      const { response, user } = await sendQuery(http);
      const { length: value } = http.parseJson(response, resultSchema, REMEDIATIONS).docs;
      const incomplete = value >= MAX_DOCUMENTS ? `only the first ${MAX_DOCUMENTS} documents were counted` : undefined;
      const warning = user === username ? undefined : `username was rejected, so the login is ${KEDA_USER}, as in KEDA`;
      return { value, incomplete, warning, details: [{ label: "database", value: dbName }] };
    });
  },
});
