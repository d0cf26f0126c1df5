import { type Address, parseAddress } from "../../../net/address.ts";
import { parseHost, parsePort } from "../../../net/host.ts";
import type { Parameters, Values } from "../../definition.ts";
import { param } from "../../parameters/param.ts";
import { type SharedValidationContext, tlsParameters } from "../../parameters/tls-parameters.ts";
import { defineListType } from "../../parameters/types.ts";

export type Topology = "single" | "cluster" | "sentinel";

const envFirst = ["metadata", "env", "auth"] as const;
const authFirst = ["metadata", "auth", "env"] as const;

const addressList = defineListType(
  "host:port, or a comma-separated list of them, with no redis:// or password",
  (item) => parseAddress(item),
);
const hostList = defineListType("a host, or a comma-separated list of them", parseHost);
const portList = defineListType("a port, or a comma-separated list of them", parsePort);

export const connectionParameters = {
  address: param.custom(addressList, "The server, seed nodes or sentinels.", {
    from: authFirst,
    aliases: ["addresses"],
  }),
  host: param.custom(hostList, "With `port`, instead of `address`.", { from: envFirst, aliases: ["hosts"] }),
  port: param.custom(portList, "One for each `host`.", { from: envFirst, aliases: ["ports"] }),
  username: param.string("The ACL user.", { from: envFirst }),
  password: param.secret("The password.", { from: envFirst }),
  sentinelMaster: param.string("For sentinels: the name of the master.", { from: authFirst }),
  sentinelUsername: param.string("For sentinels: their own ACL user.", { from: authFirst }),
  sentinelPassword: param.secret("For sentinels: their own password.", { from: authFirst }),
  databaseIndex: param.nonNegativeInteger("The database. A cluster has only 0.", { default: "0" }),
  enableTLS: param.boolean("Connect with TLS."),
  tls: param.enum(["enable", "disable"], "Instead of `enableTLS`.", { from: ["auth"] }),
  ...tlsParameters,
  cert: { ...tlsParameters.cert, aliases: ["Cert"] },
} as const satisfies Parameters;

export type ConnectionValues = Values<typeof connectionParameters>;

export function getSeeds({ address = [], host = [], port = [] }: ConnectionValues): Address[] {
  return [...address, ...port.flatMap((port, index) => (host[index] ? [{ host: host[index], port }] : []))];
}

export function usesTls({ enableTLS, tls }: Partial<ConnectionValues>): boolean {
  return enableTLS === true || tls === "enable";
}

/** KEDA ignores an incomplete pair, so it is not an error. */
function checkCertificate(
  values: Partial<ConnectionValues>,
  validation: SharedValidationContext<keyof ConnectionValues>,
): void {
  const { isSet, isSetOrUnresolved, report, markUnused } = validation;
  const isTlsUnknown = values.tls === undefined && isSetOrUnresolved("tls");
  if (!usesTls(values) && !isTlsUnknown) markUnused(["key", "keyPassword"], "TLS is not enabled");
  else if (!isSetOrUnresolved("cert")) markUnused(["key", "keyPassword"], "cert is not set");
  else if (isSet("cert") && !isSetOrUnresolved("key")) report("warning", "key", "cert is not sent: key is not set");
}

export function checkConnection(
  topology: Topology,
  values: Partial<ConnectionValues>,
  validation: SharedValidationContext<keyof ConnectionValues>,
): void {
  const { host, port, databaseIndex } = values;
  const { isSet, isSetOrUnresolved, report, markUnused } = validation;
  if (!isSetOrUnresolved("address") && !(isSetOrUnresolved("host") && isSetOrUnresolved("port"))) {
    report("error", "address", "address is required, or else both host and port");
  }
  if (host && port && host.length !== port.length) {
    report("error", "ports", `each host needs a port, but there are ${host.length} hosts and ${port.length} ports`);
  }
  if (isSet("enableTLS") && isSet("tls")) {
    report("error", "enableTLS", "enableTLS and the TriggerAuthentication's tls are both set: keep one");
  }
  if (topology === "sentinel" && !isSetOrUnresolved("sentinelMaster")) {
    report("error", "sentinelMaster", "sentinelMaster is required: the name of the master that the sentinels monitor");
  }
  if (topology === "cluster" && databaseIndex) {
    report("warning", "databaseIndex", "databaseIndex is ignored: a cluster is read in database 0");
  }
  if (topology === "cluster") markUnused(["databaseIndex"], "a cluster is read in database 0");
  if (topology !== "sentinel") markUnused(["sentinelPassword"], "the trigger type does not use sentinels");
  if (isSet("address") && !(isSetOrUnresolved("host") && isSetOrUnresolved("port"))) {
    markUnused(["host", "port"], "address is set, and only one of host and port is");
  }
  checkCertificate(values, validation);
}
