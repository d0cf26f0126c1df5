import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import {
  checkTlsSwitch,
  getSwitchedTls,
  portType,
  serverType,
  tlsSwitchParameters,
} from "../../parameters/store-parameters.ts";
import { defineParameterType } from "../../parameters/types.ts";

/** The index of each level is its code in the protocol. */
const CONSISTENCY_LEVELS = "any one two three quorum all local_quorum each_quorum serial local_serial local_one".split(
  " ",
);

const consistencyType = defineParameterType(`one of ${CONSISTENCY_LEVELS.join(", ")}`, (input) => {
  const code = CONSISTENCY_LEVELS.indexOf(input.toLowerCase());
  return code < 0 ? undefined : code;
});

export const cassandra: TriggerDefinition = defineTrigger({
  type: "cassandra",
  doc: "Scales on the number that a Cassandra query returns.",
  parameters: {
    clusterIPAddress: param.custom(serverType, "A node, or a Service in front of the nodes.", { required: true }),
    port: param.custom(portType, "The port, if `clusterIPAddress` has none.", { default: "9042" }),
    keyspace: param.string("Names the metric. As in KEDA, `query` must name the keyspace itself.", { required: true }),
    query: param.string("A CQL statement that returns one number. No row, or null, counts as 0.", { required: true }),
    ...defineTargetParameters("targetQueryValue", "activationTargetQueryValue", { required: true }),
    consistency: param.custom(consistencyType, "The consistency level.", { default: "one" }),
    protocolVersion: param.nonNegativeInteger("3 selects version 3 of the protocol, and any other value version 4.", {
      default: "4",
    }),
    username: param.string("The user."),
    password: param.secret("The password."),
    ...tlsSwitchParameters,
    unsafeSsl: param.boolean(
      "Accept any server certificate, as KEDA always does. With TLS, admission warns until it is set.",
      { default: "false" },
    ),
  },
  example: {
    metadata: {
      clusterIPAddress: "cassandra.shop.svc:9042",
      keyspace: "shop",
      query: "SELECT COUNT(*) FROM shop.jobs",
      targetQueryValue: "10",
      username: "scaler",
    },
    auth: { password: "PASSWORD" },
  },
  validate: ({ tls }, validation) => checkTlsSwitch(tls, validation),
  // KEDA requires a client certificate for TLS.
  describeStricterTls: (_, authNames) =>
    authNames.includes("tls") && authNames.includes("cert")
      ? "unlike KEDA, with tls enabled reads fail unless the server's certificate names clusterIPAddress and chains to ca or a public CA"
      : undefined,
  getMetricSpec: ({ keyspace }) => ({ name: `cassandra-${keyspace}`, description: "the Cassandra query" }),

  async createScaler(values, context) {
    const { clusterIPAddress, port, username = "", password = "", consistency, protocolVersion } = values;
    const settings = {
      address: { port, ...clusterIPAddress },
      tls: getSwitchedTls(values),
      allowLinkLocal: context.allowLinkLocal,
      version: protocolVersion === 3 ? 3 : 4,
      username,
      password,
      consistency,
    };
    return (await import("./driver.ts")).createCassandraScaler(settings, values.query, context);
  },
});
