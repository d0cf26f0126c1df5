import { withBasicAuth, withBearerToken } from "../../clients/http-auth.ts";
import { defineHttpTrigger } from "../../clients/http-trigger.ts";
import type { TriggerDefinition } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";

export const splunk: TriggerDefinition = defineHttpTrigger({
  type: "splunk",
  scalerName: "SplunkScaler",
  doc: "Scales on a field in the first result of a Splunk saved search, which each read runs in the `search` app. A search without results is a failure.",
  parameters: {
    host: param.url("The management port of a search head.", { required: true }),
    savedSearchName: param.string("The arguments of `savedsearch`. Quote a name that has spaces.", { required: true }),
    valueField: param.string("The field that has the number.", { required: true }),
    ...defineTargetParameters("targetValue", "activationValue", { required: true }),
    username: param.auth("The user in whose namespace the search runs.", { required: true }),
    password: param.secret("The user's password."),
    apiToken: param.secret("A token, instead of `password`."),
    unsafeSsl: param.boolean("Accept any server certificate.", { default: "false" }),
  },
  example: {
    metadata: {
      host: "https://splunk.ops.svc:8089",
      savedSearchName: "open-orders",
      valueField: "count",
      targetValue: "100",
    },
    auth: { username: "monitor", apiToken: "API_TOKEN" },
  },

  validate(_, { isSet, report }) {
    if (isSet("apiToken") && isSet("password")) report("error", "apiToken", "set only one of apiToken and password");
  },
  getMetricSpec: ({ savedSearchName }) => ({
    name: `splunk-${savedSearchName}`,
    description: `saved search ${savedSearchName}`,
  }),
  getConnection: ({ host: url, unsafeSsl, apiToken, username, password }) => ({
    url,
    tls: { unsafeSsl },
    auth: [apiToken ? withBearerToken(apiToken) : withBasicAuth(username, password)],
  }),
  read: async (http, values) => (await import("./saved-search.ts")).readSavedSearch(http, values),
});
