import type { Values } from "../../definition.ts";
import { param } from "../../parameters/param.ts";
import { brokerParameters } from "./broker.ts";

const credential = { required: true, from: ["auth", "env"] } as const;
const unusedActivation = param.number("Ignored: the trigger is always active.");

export const parameters = {
  ...brokerParameters,
  clientNamePattern: param.string("Text that the name of each client contains, without `*`.", { required: true }),
  aggregatedClientTxByteRateTarget: param.number("The target for the bytes per second sent to the clients."),
  aggregatedClientAverageTxByteRateTarget: param.number("The same, averaged over a minute."),
  aggregatedClientTxMsgRateTarget: param.number("The target for the messages per second sent to the clients."),
  aggregatedClientAverageTxMsgRateTarget: param.number("The same, averaged over a minute."),
  queuedMessagesFactor: param.positiveInteger("The weight of the clients' D-1 queues in each rate, up to 100.", {
    default: "3",
  }),
  activationAggregatedClientTxByteRateTarget: unusedActivation,
  activationAggregatedClientAverageTxByteRateTarget: unusedActivation,
  activationAggregatedClientTxMsgRateTarget: unusedActivation,
  activationAggregatedClientAverageTxMsgRateTarget: unusedActivation,
  username: param.string("A management user with read access to the message VPN.", credential),
  password: param.secret("The user's password.", credential),
  unsafeSSL: param.boolean("Accept any server certificate.", { default: "false" }),
};

export type ClientValues = Values<typeof parameters>;

/** `element` is the rate's name in a client's SEMP v1 statistics. */
export const CLIENT_METRICS = (
  [
    ["aggregatedClientTxByteRateTarget", "current-egress-byte-rate-per-second", "bytes/s"],
    ["aggregatedClientAverageTxByteRateTarget", "average-egress-byte-rate-per-minute", "bytes/s"],
    ["aggregatedClientTxMsgRateTarget", "current-egress-rate-per-second", "messages/s"],
    ["aggregatedClientAverageTxMsgRateTarget", "average-egress-rate-per-minute", "messages/s"],
  ] as const
).map(([key, element, unit]) => ({ key, suffix: key, element, unit }));
