import { z } from "zod";
import { withBasicAuth } from "../clients/http-auth.ts";
import { defineHttpTrigger } from "../clients/http-trigger.ts";
import type { TriggerDefinition } from "../definition.ts";
import { defineTargetParameters, param } from "../parameters/param.ts";
import { checkPair, checkTls, tlsParameters } from "../parameters/tls-parameters.ts";
import { getHttpQueryPollLimits } from "../query-polling.ts";

const from = ["auth", "metadata"] as const;

const resultSchema = z
  .lazy(() =>
    z.object({
      responseHeader: z.object({ partialResults: z.unknown().optional() }).optional(),
      response: z.object({ numFound: z.number(), numFoundExact: z.boolean().optional() }),
    }),
  )
  .describe("a Solr query result");

export const solr: TriggerDefinition = defineHttpTrigger({
  type: "solr",
  doc: "Scales on the number of documents in a Solr collection that match a query.",
  parameters: {
    host: param.url("The server, without `/solr`.", { required: true }),
    collection: param.string("The collection or core.", { required: true }),
    query: param.string("The `q` parameter.", { default: "*:*" }),
    ...defineTargetParameters("targetQueryValue", "activationTargetQueryValue", { required: true }),
    username: param.string("The user.", { from }),
    password: param.secret("The password.", { from }),
    ...tlsParameters,
  },
  example: {
    metadata: { host: "http://solr.shop.svc:8983", collection: "jobs", query: "state:pending", targetQueryValue: "10" },
    auth: { username: "scaler", password: "PASSWORD" },
  },

  validate(_, validation) {
    checkPair(validation, "username", "password");
    checkTls(validation);
  },

  getMetricSpec: ({ host, collection }, trigger) => ({
    ...getHttpQueryPollLimits(trigger, host),
    name: "solr",
    description: `the query on ${collection}`,
    unit: "documents",
  }),

  getConnection: (values) => ({
    url: values.host,
    tls: values,
    auth: values.username ? [withBasicAuth(values.username, values.password)] : [],
  }),

  async read(http, { collection, query }) {
    const response = await http.send({
      path: ["solr", collection, "select"],
      query: { q: query, rows: 0, wt: "json" },
    });
    const result = http.parseJson(response, resultSchema, { 400: "check query", 404: "check host and collection" });
    const isPartial = result.responseHeader?.partialResults || result.response.numFoundExact === false;
    return {
      value: result.response.numFound,
      incomplete: isPartial ? "Solr returned a partial result" : undefined,
      details: [{ label: "collection", value: collection }],
    };
  },
});
