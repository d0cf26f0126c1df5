import type { Values } from "../../definition.ts";
import { param } from "../../parameters/param.ts";
import { brokerParameters } from "./broker.ts";

const credential = { required: true, from: ["auth", "metadata", "env"] } as const;
const activation = { default: "0" } as const;

export const parameters = {
  ...brokerParameters,
  queueName: param.string("The queue.", { required: true }),
  messageCountTarget: param.number("The target number of spooled messages."),
  messageSpoolUsageTarget: param.number("The target spool usage, in MiB."),
  messageReceiveRateTarget: param.number("The target average receive rate, in messages per second."),
  activationMessageCountTarget: param.number("The trigger is active above this count.", activation),
  activationMessageSpoolUsageTarget: param.number("The trigger is active above this spool usage, in MiB.", activation),
  activationMessageReceiveRateTarget: param.number("The trigger is active above this receive rate.", activation),
  username: param.string("A management user with read access to the message VPN.", credential),
  password: param.secret("The user's password.", credential),
};

export type QueueValues = Values<typeof parameters>;

export const QUEUE_METRICS = [
  {
    key: "messageCountTarget",
    activationKey: "activationMessageCountTarget",
    suffix: "msgcount",
    unit: "messages",
    scale: 1,
  },
  {
    key: "messageSpoolUsageTarget",
    activationKey: "activationMessageSpoolUsageTarget",
    suffix: "msgspoolusage",
    unit: "bytes",
    scale: 2 ** 20,
  },
  {
    key: "messageReceiveRateTarget",
    activationKey: "activationMessageReceiveRateTarget",
    suffix: "msgrcvrate",
    unit: "messages/s",
    scale: 1,
  },
] as const;
