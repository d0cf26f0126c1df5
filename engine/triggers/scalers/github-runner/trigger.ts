import { formatList } from "../../../util/messages.ts";
import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { parameters } from "./parameters.ts";

const APP_PARAMETERS = ["applicationID", "installationID", "appKey"] as const;

export const githubRunner: TriggerDefinition = defineTrigger({
  type: "github-runner",
  doc: "Scales on the queued and running GitHub Actions jobs that a self-hosted runner's labels match.",
  parameters,
  example: {
    metadata: { owner: "example", runnerScope: "repo", repos: "shop", labels: "gpu", enableEtags: "true" },
    auth: { personalAccessToken: "TOKEN" },
  },

  validate(values, { isSet, isSetOrUnresolved, markUnused, report }) {
    const appParameter = APP_PARAMETERS.find((name) => isSet(name) && values[name] !== 0);
    const missing = APP_PARAMETERS.filter((name) => !isSetOrUnresolved(name) || values[name] === 0);
    if (appParameter && missing.length > 0) {
      report("error", appParameter, `${appParameter} needs ${formatList(missing)}`);
    } else if (appParameter) {
      markUnused(["personalAccessToken"], "a GitHub App is configured");
    } else if (!isSetOrUnresolved("personalAccessToken") && !isSetOrUnresolved("appKey")) {
      report("error", "personalAccessToken", "set personalAccessToken or appKey in a TriggerAuthentication");
    }
  },

  // KEDA's trigger is active at or above the target, and has no activation parameter.
  getMetricSpec: ({ owner, targetWorkflowQueueLength }) => ({
    name: owner ? `github-runner-${owner}` : "github-runner",
    description: "the workflow job queue",
    unit: "jobs",
    activation: targetWorkflowQueueLength - 1,
    isBacklog: true,
  }),

  createScaler: async (values, context) => (await import("./scaler.ts")).createGitHubScaler(values, context),
});
