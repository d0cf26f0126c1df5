import { parseAddress } from "../../../net/address.ts";
import type { Values } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { tlsParameters } from "../../parameters/tls-parameters.ts";
import { defineParameterType, nonNegativeInteger } from "../../parameters/types.ts";

const from = ["auth", "metadata"] as const;
const address = defineParameterType("host:port, with no scheme or path", (input) => parseAddress(input, 80) && input);

export const parameters = {
  natsServerMonitoringEndpoint: param.custom(
    address,
    "The monitoring address. For a cluster, a headless Service, unless its nodes advertise their addresses.",
    { from, required: true },
  ),
  account: param.string("The account's name: `$G` if the server has no accounts.", { from }),
  accountID: param.string("The account's id, if it differs from its name.", { from }),
  stream: param.string("The stream.", { required: true }),
  consumer: param.string("The durable consumer.", { required: true }),
  ...defineTargetParameters("lagThreshold", "activationLagThreshold", { type: nonNegativeInteger, default: "10" }),
  useHttps: param.boolean("Connect with TLS.", { default: "false" }),
  ca: tlsParameters.ca,
};

export type JetStreamValues = Values<typeof parameters>;
