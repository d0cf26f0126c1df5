import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { filterKnownQueueTypes, parameters, STATS_CACHE_MS, usesRulesBasedVersions } from "./parameters.ts";
import { getDeprecations, validateValues } from "./validate.ts";

/** Stays under the 50 calls a second that a tightly limited namespace allows. */
const CALLS_PER_SECOND = 45;

export const temporal: TriggerDefinition = defineTrigger({
  type: "temporal",
  doc: "Scales on the backlog of a Temporal task queue, or of one Worker Deployment Version on it.",
  example: { metadata: { endpoint: "temporal-frontend.temporal.svc:7233", taskQueue: "orders" } },
  parameters,
  rewrittenKeys: ["buildId", "buildIdFromEnv", "selectAllActive", "selectUnversioned"],
  getDeprecations,
  validate: validateValues,
  getMetricSpec(values, { metadata }) {
    const { namespace, workerDeploymentName: deployment, workerDeploymentBuildId: build } = values;
    const queue = values.taskQueue ?? `$${metadata.taskQueueFromEnv}`;
    const callsPerRead =
      deployment || usesRulesBasedVersions(values) ? 1 : filterKnownQueueTypes(values.queueTypes).length;
    return {
      name: ["temporal", namespace, values.taskQueue, deployment, build].filter(Boolean).join("-"),
      description: `task queue ${queue}${deployment && build ? ` for version ${deployment}:${build}` : ""}`,
      unit: "tasks",
      isBacklog: true,
      defaultPollIntervalMs: STATS_CACHE_MS,
      readsPerSecond: CALLS_PER_SECOND / Math.max(1, callsPerRead),
    };
  },
  createScaler: async (values, context) => (await import("./scaler.ts")).createTemporalScaler(values, context),
});
