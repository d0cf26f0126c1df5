import type { Values } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";

export const parameters = {
  organizationURL: param.url("The organization or collection, such as `https://dev.azure.com/example`.", {
    from: ["env", "auth", "metadata"],
    required: true,
  }),
  personalAccessToken: param.secret(
    "A token with the Agent Pools (read) scope. It takes precedence over a pod identity.",
    {
      from: ["auth", "env"],
    },
  ),
  poolName: param.string("The agent pool. It takes precedence over `poolID`."),
  poolID: param.nonNegativeInteger("The agent pool's ID in the organization, not in a project."),
  ...defineTargetParameters("targetPipelinesQueueLength", "activationTargetPipelinesQueueLength", {
    doc: "The jobs per replica.",
    default: "1",
  }),
  scaleOnInFlight: param.boolean("Count jobs that an agent is running. KEDA 2.20 does not; other versions do.", {
    default: "true",
  }),
  parent: param.string("Count only jobs that this template agent can run. It takes precedence over `demands`."),
  demands: param.list("Count only jobs whose demands are all in this list."),
  requireAllDemands: param.boolean("Count only jobs whose demands equal `demands`.", { default: "false" }),
  requireAllDemandsAndIgnoreOthers: param.boolean("Count jobs that have every demand in `demands`, and any others.", {
    default: "false",
  }),
  caseInsensitiveDemandsProcessing: param.boolean("Ignore the case of demands.", { default: "false" }),
  jobsToFetch: param.positiveInteger("How many recent jobs to request.", { default: "250" }),
  fetchUnfinishedJobsOnly: param.boolean("Request every unfinished job, instead of `jobsToFetch`.", {
    default: "false",
  }),
} as const;

export type PipelinesValues = Values<typeof parameters>;
