import { parseAddress } from "../../../net/address.ts";
import type { Parameters, Values } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { tlsParameters } from "../../parameters/tls-parameters.ts";
import { defineParameterType, nonNegativeInteger } from "../../parameters/types.ts";

export const QUEUE_TYPES = ["workflow", "activity", "nexus"] as const;
export type QueueType = (typeof QUEUE_TYPES)[number];

/** Temporal caches its backlog statistics for this long. */
export const STATS_CACHE_MS = 5000;

const GRPC_DEFAULT_PORT = 443;
const endpoint = defineParameterType(
  "a host and port such as temporal-frontend.temporal.svc:7233, with no scheme",
  (input) => parseAddress(input.replace(/^(dns|passthrough):\/\/\//, ""), GRPC_DEFAULT_PORT),
);

const from = ["metadata", "env"] as const;
const deprecated = "use workerDeploymentName and workerDeploymentBuildId";

export const parameters = {
  endpoint: param.custom(endpoint, "The gRPC address of Temporal's frontend.", { from, required: true }),
  namespace: param.string("The Temporal namespace.", { from, default: "default" }),
  taskQueue: param.string("The task queue whose backlog is measured.", { from, required: true }),
  queueTypes: param.list("The kinds of task to count.", { default: QUEUE_TYPES.join(",") }),
  ...defineTargetParameters("targetQueueSize", "activationTargetQueueSize", { type: nonNegativeInteger, default: "5" }),
  workerDeploymentName: param.string("Count only one version of this Worker Deployment.", { from }),
  workerDeploymentBuildId: param.string("The build ID of that version.", { from }),
  includeRunningWorkflowCount: param.boolean(
    "Stay active while workflows run, even with no backlog. The metric is still the backlog.",
    { default: "false" },
  ),
  workflowTaskQueueForCount: param.string(
    "Count the running workflows of this task queue instead: for workers that run only activities.",
    { from },
  ),
  buildId: param.string("A build ID under rules-based versioning.", { from, deprecated }),
  selectAllActive: param.boolean("Count every active rules-based version.", { default: "false", deprecated }),
  selectUnversioned: param.boolean("Count the unversioned queue too.", { default: "false", deprecated }),
  apiKey: param.secret("An API key, as for Temporal Cloud.", { from: ["auth", "env"] }),
  enableTLS: param.boolean(
    "Unset, TLS is enabled if `apiKey`, `ca` or `tlsServerName` is set. `cert` always enables it.",
  ),
  tlsServerName: param.string("The TLS server name, which the certificate must match."),
  minConnectTimeout: param.nonNegativeInteger("The connection timeout, in seconds.", { default: "5" }),
  ...tlsParameters,
} as const satisfies Parameters;

export type TemporalValues = Values<typeof parameters>;

export function filterKnownQueueTypes(raw: readonly string[]): QueueType[] {
  return QUEUE_TYPES.filter((type) => raw.includes(type));
}

export function usesRulesBasedVersions(values: Partial<TemporalValues>): boolean {
  return Boolean(values.buildId || values.selectAllActive || values.selectUnversioned);
}

export function usesTls(values: Partial<TemporalValues>): boolean {
  return Boolean(values.cert || (values.enableTLS ?? (values.apiKey || values.ca || values.tlsServerName)));
}
