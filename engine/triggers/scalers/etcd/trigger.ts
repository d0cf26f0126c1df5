import { type Address, parseAddress } from "../../../net/address.ts";
import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { checkTlsSwitch, getSwitchedTls, tlsSwitchParameters } from "../../parameters/store-parameters.ts";
import { checkPair } from "../../parameters/tls-parameters.ts";
import { defineListType } from "../../parameters/types.ts";

const DEFAULT_PORT = 2379;

function parseEndpoint(input: string): { scheme: string | undefined; address: Address } | undefined {
  const [, scheme, authority = ""] = /^(?:(https?):\/\/)?([^/]*)\/?$/.exec(input) ?? [];
  const address = parseAddress(authority, DEFAULT_PORT);
  return address && { scheme, address };
}

const endpointList = defineListType(
  "a comma-separated list of host:port, with an optional http:// or https://",
  parseEndpoint,
);

export const etcd: TriggerDefinition = defineTrigger({
  type: "etcd",
  doc: "Scales on the number in an etcd key. A watch on the key causes a read when it changes.",
  parameters: {
    endpoints: param.custom(endpointList, "The members, which are tried in turn. A scheme overrides `tls`.", {
      required: true,
    }),
    watchKey: param.string("The key.", { required: true }),
    ...defineTargetParameters("value", "activationValue", { required: true }),
    watchProgressNotifyInterval: param.positiveInteger(
      "The server's progress interval, in seconds. A watch that is silent for twice as long is restarted.",
      { default: "600" },
    ),
    username: param.string("The user.", { from: ["auth", "env"] }),
    password: param.secret("The password.", { from: ["auth", "env"] }),
    ...tlsSwitchParameters,
  },
  example: { metadata: { endpoints: "etcd.shop.svc:2379", watchKey: "jobs", value: "10" } },

  validate({ tls }, validation) {
    checkPair(validation, "username", "password");
    checkTlsSwitch(tls, validation);
  },

  getMetricSpec: ({ watchKey }) => ({ name: `etcd-${watchKey}`, description: `key ${watchKey}` }),

  async createScaler(values, context) {
    const tls = getSwitchedTls(values);
    const members = values.endpoints.map(({ scheme, address }) => ({
      address,
      tls: scheme === "http" ? undefined : scheme === "https" ? (tls ?? {}) : tls,
      allowLinkLocal: context.allowLinkLocal,
    }));
    return (await import("./scaler.ts")).createEtcdScaler(members, values, context);
  },
});
