import { TriggerError } from "../../../util/errors.ts";
import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { checkConnectionString, defineConnectionString } from "../../parameters/sql-parameters.ts";
import {
  checkServerAddress,
  checkTlsSwitch,
  hostType,
  jsonObjectText,
  portType,
  tlsSwitchParameters,
} from "../../parameters/store-parameters.ts";
import { getDatabasePollLimits } from "../../query-polling.ts";
import { DEFAULT_PORT, parseConnectionString } from "./connection-string.ts";

const from = ["auth", "metadata"] as const;

export const mongodb: TriggerDefinition = defineTrigger({
  type: "mongodb",
  doc: "Scales on the number of documents in a MongoDB collection that match a filter.",
  scalerName: "mongoDBScaler",
  example: {
    metadata: { dbName: "shop", collection: "jobs", query: '{"state": "pending"}', queryValue: "10" },
    auth: { connectionString: "mongodb://app:PASSWORD@mongodb.shop.svc:27017/shop" },
  },
  parameters: {
    dbName: param.string("The database.", { from, required: true }),
    collection: param.string("The collection.", { required: true }),
    query: param.custom(jsonObjectText, "The filter, in Extended JSON.", { required: true }),
    ...defineTargetParameters("queryValue", "activationQueryValue", { required: true }),
    connectionString: {
      ...defineConnectionString(
        "Replaces `scheme`, `host`, `port`, `username` and `password`. It may name no file. `authMechanism` may be SCRAM, X.509 or PLAIN.",
        "a mongodb:// or mongodb+srv:// URL, with special characters in its user and password percent-encoded",
        parseConnectionString,
      ),
      from: [...from, "env"],
    },
    scheme: param.enum(["mongodb", "mongodb+srv"], "`mongodb+srv` looks up the servers in DNS.", {
      from,
      default: "mongodb",
    }),
    host: param.custom(hostType, "The server.", { from }),
    port: param.custom(portType, "The server's port.", { from, default: String(DEFAULT_PORT) }),
    username: param.string("A user of `dbName`.", { from }),
    password: param.secret("The password.", { from: [...from, "env"] }),
    ...tlsSwitchParameters,
  },

  validate({ connectionString, scheme, tls }, validation) {
    checkServerAddress(validation, ["scheme", "port", "password"]);
    if (scheme === "mongodb+srv") validation.markUnused(["port"], "DNS has the ports");
    checkConnectionString("connectionString", connectionString, validation);
    checkTlsSwitch(tls, validation);
  },

  getMetricSpec: ({ collection }, trigger) => ({
    ...getDatabasePollLimits(trigger),
    name: `mongodb-${collection}`,
    description: `the filter on collection ${collection}`,
    unit: "documents",
  }),

  async createScaler(values, context) {
    const { connectionString, host = "", port, username = "", password = "", dbName: database } = values;
    if (connectionString instanceof TriggerError) throw connectionString;
    const isSrv = values.scheme === "mongodb+srv";
    const settings = connectionString ?? { seeds: [{ host, port }], isSrv, username, password, database, options: {} };
    return (await import("./scaler.ts")).createMongoScaler(settings, values, context);
  },
});
