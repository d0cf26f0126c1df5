import { z } from "zod";
import { createRunnerReads, type RunnerJobs } from "../clients/runner-jobs.ts";
import { defineTrigger, type TriggerDefinition, type Values } from "../definition.ts";
import { param } from "../parameters/param.ts";
import { checkTls, tlsParameters } from "../parameters/tls-parameters.ts";

const parameters = {
  address: param.url("The Forgejo server.", { required: true }),
  token: param.secret("An access token that can read the scope.", { from: ["auth", "env"], required: true }),
  labels: param.list("The runner's labels.", { required: true }),
  owner: param.string("With `repo`, count one repository's jobs."),
  repo: param.string("The repository of `owner`."),
  org: param.string("Count an organization's jobs, unless `owner` and `repo` are set."),
  global: param.boolean("Count all jobs, if no other scope is set. The default scope is the token's user.", {
    default: "false",
  }),
  ...tlsParameters,
} as const;

/** Forgejo returns null for an empty list. */
const jobsSchema = z
  .lazy(() => z.array(z.object({ id: z.number(), status: z.string() })).nullable())
  .describe("a list of jobs");

function getScopePath({ owner, repo, org, global }: Values<typeof parameters>): string[] {
  if (owner && repo) return ["repos", owner, repo, "actions"];
  if (org) return ["orgs", org, "actions"];
  return global ? ["admin"] : ["user", "actions"];
}

export const forgejoRunner: TriggerDefinition = defineTrigger({
  type: "forgejo-runner",
  doc: "Scales on the waiting and running Forgejo Actions jobs that a runner's labels match. The target is 1.",
  parameters,
  example: {
    metadata: { address: "https://forgejo.example.com", labels: "docker", org: "shop" },
    auth: { token: "TOKEN" },
  },

  validate(_, validation) {
    const { isSet, report } = validation;
    const [key, other] = isSet("owner") ? ["owner", "repo"] : ["repo", "owner"];
    if (isSet("owner") !== isSet("repo")) report("warning", key, `${key} is ignored without ${other}`);
    checkTls(validation);
  },

  getMetricSpec: () => ({ name: "forgejo", description: "the job queue", unit: "jobs", target: 1, isBacklog: true }),

  async createScaler(values, context) {
    const { acquireHttp, parseResponse } = await import("../../net/http.ts");
    const { value: client, release } = acquireHttp(values.address, values, context);
    const request = {
      url: values.address,
      path: ["api", "v1", ...getScopePath(values), "runners", "jobs"],
      query: { labels: values.labels.join(",") },
      headers: { authorization: `token ${values.token}` },
    };
    async function listJobs(signal: AbortSignal): Promise<RunnerJobs> {
      const hints = { 404: "check address, owner, repo and org, and that Actions is enabled" };
      const jobs = parseResponse(client.endpoint, await client.send(request, signal), jobsSchema, hints) ?? [];
      const running = jobs.filter(({ status }) => status === "running");
      return { waitingCount: jobs.length - running.length, running, details: [] };
    }
    return { endpoint: client.endpoint, ...createRunnerReads(listJobs), close: release };
  },
});
