import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { parameters } from "./parameters.ts";

export const azurePipelines: TriggerDefinition = defineTrigger({
  type: "azure-pipelines",
  doc: "Scales on the queued and running jobs of an Azure Pipelines agent pool.",
  identities: ["azure-workload"],
  parameters,
  example: {
    metadata: { organizationURL: "https://dev.azure.com/example", poolName: "linux" },
    auth: { personalAccessToken: "TOKEN" },
  },

  validate({ poolID, fetchUnfinishedJobsOnly }, { identity, isSet, isSetOrUnresolved, report }) {
    if (!isSet("poolName") && (!isSet("poolID") || poolID === 0)) report("error", "poolName", "set poolName or poolID");
    if (!identity && !isSetOrUnresolved("personalAccessToken")) {
      const message =
        "set personalAccessTokenFromEnv, or personalAccessToken or podIdentity in a TriggerAuthentication";
      report("error", "personalAccessToken", message);
    }
    if (isSet("jobsToFetch") && (isSet("parent") || fetchUnfinishedJobsOnly))
      report(
        "warning",
        "jobsToFetch",
        "jobsToFetch is ignored with parent or fetchUnfinishedJobsOnly; KEDA rejects it",
      );
    if (isSet("parent") && isSet("demands")) report("warning", "demands", "demands is ignored, since parent is set");
  },

  getMetricSpec: ({ poolName, poolID }) => ({
    name: `azure-pipelines-${poolName?.replace(/\s/g, "-") ?? poolID}`,
    description: `agent pool ${poolName ?? poolID}`,
    unit: "jobs",
    isBacklog: true,
  }),

  createScaler: async (values, context) => (await import("./scaler.ts")).createPipelinesScaler(values, context),
});
