import type { Values } from "../../definition.ts";
import { param } from "../../parameters/param.ts";

const from = ["metadata", "env"] as const;

export const parameters = {
  githubApiURL: param.url("The REST API; for GitHub Enterprise Server, `https://HOST/api/v3`.", {
    from,
    default: "https://api.github.com",
  }),
  owner: param.string("The organization or user that owns the repositories.", { from, required: true }),
  runnerScope: param.enum(
    ["org", "ent", "repo"],
    "Without `repos`, `repo` lists a user's public repositories, and the others an organization's.",
    {
      from,
      required: true,
    },
  ),
  repos: param.list("The repositories to read. Each costs two requests per read, and one per unfinished run.", {
    from,
  }),
  labels: param.list("The runner's labels. A job is counted if the runner has all of its labels.", { from }),
  noDefaultLabels: param.boolean("The runner lacks `self-hosted`, `linux` and `x64`.", { from, default: "false" }),
  matchUnlabeledJobsWithUnlabeledRunners: param.boolean("Count a job without labels only if `labels` is empty.", {
    from,
    default: "false",
  }),
  enableEtags: param.boolean(
    "Send conditional requests. An unchanged response does not count against the rate limit.",
    {
      from,
      default: "false",
      selectsSource: false,
    },
  ),
  targetWorkflowQueueLength: param.positiveInteger("The jobs per replica. The trigger is active from this many jobs.", {
    from,
    default: "1",
    role: "target",
  }),
  personalAccessToken: param.secret("A token that can read Actions in the repositories."),
  applicationID: param.nonNegativeInteger("The GitHub App, instead of a token. 0 means none.", {
    from,
    selectsSource: false,
  }),
  installationID: param.nonNegativeInteger("The App's installation.", { from, selectsSource: false }),
  appKey: param.secret("The App's private key, in PEM."),
} as const;

export type GitHubValues = Values<typeof parameters>;
