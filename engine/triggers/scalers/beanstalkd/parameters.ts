import { parseAddress } from "../../../net/address.ts";
import { parseDuration } from "../../../util/duration.ts";
import type { Values } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { defineParameterType } from "../../parameters/types.ts";

const address = defineParameterType("a host and port", (input) => parseAddress(input));
const tubeName = defineParameterType(
  "up to 200 letters, digits and characters of -+/;.$_(), not starting with -",
  (input) => /^(?!-)[-\w+/;.$()]{1,200}$/.exec(input)?.[0],
);
const seconds = defineParameterType("a duration such as 30s, or seconds", (input) => parseDuration(input, 1000));

export const parameters = {
  server: param.custom(address, "The server.", { required: true }),
  tube: param.custom(tubeName, "The tube.", { required: true }),
  ...defineTargetParameters("value", "activationValue", { required: true }),
  includeDelayed: param.boolean("Count delayed jobs too.", { default: "false" }),
  timeout: param.custom(seconds, "Raises the timeout of a read, up to 60 s."),
};

export type BeanstalkdValues = Values<typeof parameters>;
