import { type Address, formatAddress, parseAddress } from "../../../net/address.ts";
import type { Values } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { defineListType } from "../../parameters/types.ts";

/** The limit for the configured nsqlookupd addresses, and for the nsqd nodes that they return. */
export const MAX_NODES = 250;

const addressList = defineListType("a comma-separated list of hosts with ports", (item) =>
  parseAddress(item, 80) ? item : undefined,
);
const from = ["metadata", "env"] as const;
const thresholds = defineTargetParameters("depthThreshold", "activationDepthThreshold", { default: "10", from });

export const parameters = {
  nsqLookupdHTTPAddresses: param.custom(addressList, "The HTTP port of each nsqlookupd.", { required: true, from }),
  topic: param.string("The topic.", { required: true, from }),
  channel: param.string("The channel.", { required: true, from }),
  ...thresholds,
  activationDepthThreshold: { ...thresholds.activationDepthThreshold, from },
  useHttps: param.boolean("Use HTTPS for nsqlookupd and nsqd.", { default: "false", from }),
  unsafeSsl: param.boolean("Accept any server certificate.", { default: "false", from }),
};

export type NsqValues = Values<typeof parameters>;

export function buildNodeUrl(node: string | Address, { useHttps }: NsqValues): URL {
  return new URL(`${useHttps ? "https" : "http"}://${typeof node === "string" ? node : formatAddress(node)}`);
}
