import type { Values } from "../../definition.ts";
import { param } from "../../parameters/param.ts";
import { parseJsonObject } from "../../parameters/store-parameters.ts";
import { tlsParameters } from "../../parameters/tls-parameters.ts";
import { defineParameterType } from "../../parameters/types.ts";

const from = ["auth", "env"] as const;

export const parameters = {
  url: param.url("The Grid's GraphQL endpoint.", { from: ["auth", "metadata"], required: true }),
  browserName: param.string("The browser that requests name."),
  sessionBrowserName: param.string("The browser's name in a node's slots, if it differs, such as `msedge`."),
  browserVersion: param.string("The nodes' browser version. A request matches if its version is a prefix of this."),
  platformName: param.string("The nodes' platform. Unset, it matches only requests without a platform."),
  capabilities: param.custom(
    defineParameterType("a JSON object", parseJsonObject),
    "More capabilities that requests and slots must have.",
  ),
  enableManagedDownloads: param.boolean("Whether the nodes have `se:downloadsEnabled`.", { default: "true" }),
  nodeMaxSessions: param.nonNegativeInteger("The sessions that a new node can run.", { default: "1" }),
  activationThreshold: param.number("The trigger is active above this value.", { default: "0", role: "activation" }),
  authType: param.string("`Basic`, or the scheme for `accessToken`, such as `Bearer`.", { from, selectsSource: false }),
  username: param.string("For `Basic`.", { from }),
  password: param.secret("For `Basic`.", { from }),
  accessToken: param.secret("For another `authType`.", { from }),
  ...tlsParameters,
} as const;

export type GridValues = Values<typeof parameters>;
