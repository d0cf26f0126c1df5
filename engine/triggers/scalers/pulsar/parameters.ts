import type { Values } from "../../definition.ts";
import { type AuthMode, httpAuthParameters } from "../../parameters/http-auth-parameters.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { defineParameterType } from "../../parameters/types.ts";

const topicName = defineParameterType("a persistent topic, such as persistent://public/default/orders", (input) =>
  /^(persistent:\/\/)?[^/:]+((\/[^/]+){2,3})?$/.test(input) ? input : undefined,
);
const required = { required: true, from: ["metadata", "env"] } as const;
const from = ["auth", "metadata"] as const;

export const parameters = {
  adminURL: param.url("The admin API of a broker or proxy.", required),
  topic: param.custom(topicName, "The topic. A name without a namespace is in `public/default`.", required),
  subscription: param.string("The subscription.", required),
  ...defineTargetParameters("msgBacklogThreshold", "activationMsgBacklogThreshold", { default: "10" }),
  isPartitionedTopic: param.boolean("Sum the partitions of a partitioned topic.", { default: "false" }),
  tls: param.string("`enable` adds `tls` to `authModes` if there is a client certificate."),
  ...httpAuthParameters,
  oauthTokenURI: { ...httpAuthParameters.oauthTokenURI, from },
  clientID: { ...httpAuthParameters.clientID, from },
  scopes: { ...httpAuthParameters.scopes, from },
  endpointParams: { ...httpAuthParameters.endpointParams, from, aliases: ["EndpointParams"] },
};

export type PulsarValues = Values<typeof parameters>;

export function getAuthModes({ authModes = [], tls, cert }: PulsarValues): AuthMode[] {
  return tls === "enable" && cert ? [...authModes, "tls"] : authModes;
}
