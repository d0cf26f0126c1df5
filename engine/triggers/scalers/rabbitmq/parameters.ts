import type { Parameters, Values } from "../../definition.ts";
import { oauth2Parameters } from "../../parameters/http-auth-parameters.ts";
import { param } from "../../parameters/param.ts";
import { tlsParameters } from "../../parameters/tls-parameters.ts";
import { defineUrlType } from "../../parameters/types.ts";

const DEFAULT_TARGET = 20;

export const parameters = {
  host: param.custom(
    defineUrlType("amqp", "amqps", "http", "https"),
    "`amqp://USER:PASSWORD@HOST:5672/VHOST`, or the management API as `http://USER:PASSWORD@HOST:15672/PREFIX/VHOST`.",
    { from: ["metadata", "auth", "env"], required: true, secret: true },
  ),
  queueName: param.string("The queue, or with `useRegex` a pattern for several.", { required: true }),
  mode: param.enum(
    ["QueueLength", "MessageRate", "DeliverGetRate", "PublishedToDeliveredRatio", "ExpectedQueueConsumptionTime"],
    "What to measure. All but `QueueLength` need the management API.",
    { default: "QueueLength" },
  ),
  value: param.number(`The target. Set together with \`mode\`; with neither, ${DEFAULT_TARGET} messages.`),
  activationValue: param.number("The trigger is active above this.", { default: "0" }),
  queueLength: param.number("The target, in messages.", { deprecated: "write mode: QueueLength and value" }),
  protocol: param.enum(
    ["auto", "amqp", "http"],
    "AMQP counts only ready messages; HTTP also counts unacknowledged ones. `auto` follows `host`.",
    { from: ["metadata", "auth"], default: "auto" },
  ),
  vhostName: param.string("Overrides the virtual host in `host`.", { from: ["metadata", "auth"] }),
  excludeUnacknowledged: param.boolean("Over HTTP, count ready messages only.", { default: "false" }),
  useRegex: param.boolean("Over HTTP, read every queue that `queueName` matches.", { default: "false" }),
  operation: param.enum(["sum", "max", "avg"], "How the matched queues are combined.", { default: "sum" }),
  pageSize: param.positiveInteger("Queues per request. Every page is read.", { default: "100" }),
  timeout: param.duration("The timeout of a read."),
  username: param.string("Overrides the user in `host`.", { from: ["auth", "env"] }),
  password: param.secret("Overrides the password in `host`.", { from: ["auth", "env"] }),
  tls: param.enum(
    ["enable", "disable"],
    "`enable` presents `cert`. With no password, AMQP then logs in by that certificate.",
    { from: ["auth"], default: "disable" },
  ),
  ...tlsParameters,
  workloadIdentityResource: param.auth(
    "Over HTTP, with pod identity `azure-workload`: the application to get a token for.",
  ),
  ...oauth2Parameters,
} as const satisfies Parameters;

export type RabbitValues = Values<typeof parameters>;

/** KEDA reads a target of 0 as none. */
export function getTarget({ value, queueLength }: Partial<RabbitValues>): number {
  return value || queueLength || DEFAULT_TARGET;
}

export function getHostProtocol(host: URL): "amqp" | "http" {
  return host.protocol.startsWith("amqp") ? "amqp" : "http";
}

/** Undefined while `host` is unresolved. */
export function getProtocol({ protocol, host }: Partial<RabbitValues>): "amqp" | "http" | undefined {
  return protocol && protocol !== "auto" ? protocol : host && getHostProtocol(host);
}
