import { parseAddress } from "../../../net/address.ts";
import type { Values } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { defineParameterType } from "../../parameters/types.ts";

const grpcTarget = defineParameterType("a host and port", (input) =>
  parseAddress(input.replace(/^dns:\/{0,3}/, ""), 443),
);

export const parameters = {
  address: param.custom(grpcTarget, "The gRPC API, which is read without TLS.", { required: true }),
  topic: param.string("The topic.", { required: true }),
  group: param.string("The consumer group.", { required: true }),
  groupVersion: param.nonNegativeInteger("The group's version.", { default: "0" }),
  ...defineTargetParameters("lagThreshold", "activationLagThreshold", { default: "10" }),
};

export type LiiklusValues = Values<typeof parameters>;
