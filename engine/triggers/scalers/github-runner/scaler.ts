import { z } from "zod";
import { TriggerError } from "../../../util/errors.ts";
import { formatList } from "../../../util/messages.ts";
import { createRunnerReads, type RunnerJobs } from "../../clients/runner-jobs.ts";
import type { Scaler, ScalerContext } from "../../definition.ts";
import { acquireGitHubApi, type GitHubApi } from "./api.ts";
import type { GitHubValues } from "./parameters.ts";

const PAGE_SIZE = 100;
const MAX_PAGES = 50;
/** GitHub returns at most 1,000 runs for a status. */
const MAX_RUN_PAGES = 10;
/** A read is several requests for each repository. */
const READ_TIMEOUT_MS = 120_000;
const DEFAULT_LABELS = ["self-hosted", "linux", "x64"];
/** In this order, so that a run that starts between the two requests is not missed. */
const UNFINISHED_STATUSES = ["queued", "in_progress"];

const repositoriesSchema = z
  .array(z.object({ name: z.string(), archived: z.boolean().optional() }))
  .describe("a list of repositories");
const runsSchema = z
  .object({ workflow_runs: z.array(z.object({ id: z.number() })) })
  .transform((page) => page.workflow_runs)
  .describe("a list of workflow runs");
const jobSchema = z.object({
  id: z.number(),
  status: z.string(),
  labels: z.array(z.string()),
  runner_name: z.string().nullish(),
});
const jobsSchema = z
  .object({ jobs: z.array(jobSchema) })
  .transform((page) => page.jobs)
  .describe("a list of jobs");

type Job = z.infer<typeof jobSchema>;

function matchesRunner(jobLabels: string[], values: GitHubValues): boolean {
  const { labels = [], noDefaultLabels, matchUnlabeledJobsWithUnlabeledRunners } = values;
  if (matchUnlabeledJobsWithUnlabeledRunners && jobLabels.length === 0) return labels.length === 0;
  const runnerLabels = [...labels, ...(noDefaultLabels ? [] : DEFAULT_LABELS)].map((label) => label.toLowerCase());
  return jobLabels.every((label) => runnerLabels.includes(label.toLowerCase()));
}

function ignoreNotFound(error: unknown): undefined {
  if (!(error instanceof TriggerError && error.code === "not-found")) throw error;
}

/** The requests of one read. */
class JobScan {
  #incomplete: string | undefined;

  constructor(
    private readonly api: GitHubApi,
    private readonly values: GitHubValues,
    private readonly signal: AbortSignal,
  ) {}

  async listJobs(): Promise<RunnerJobs> {
    const { owner, repos } = this.values;
    const names = repos?.length ? [...new Set(repos)] : await this.#listRepositories();
    const results = await Promise.all(names.map((name) => this.#listRepositoryJobs(name)));
    // GitHub also returns 404 for a repository that the credential cannot read.
    const missing = names.filter((_, index) => !results[index]);
    if (missing.length === names.length) {
      const message = `${this.api.endpoint} shows no ${repos?.length ? "listed " : ""}repository of ${owner}`;
      throw new TriggerError("not-found", message, { remediation: "check owner, repos and the credential's access" });
    }
    if (repos?.length && missing.length > 0)
      this.#incomplete = `GitHub returned 404 for ${formatList(missing)}: correct repos, or grant access`;

    const jobs = results.flatMap((jobs) => jobs ?? []).filter(({ status }) => UNFINISHED_STATUSES.includes(status));
    const matching = jobs.filter(({ labels }) => matchesRunner(labels, this.values));
    const running = matching.filter(({ status }) => status === "in_progress");
    const { remainingRequests } = this.api;
    return {
      waitingCount: matching.length - running.length,
      running: running.map(({ id, runner_name: runnerName }) => ({ id, runnerName })),
      incomplete: this.#incomplete,
      details: [
        { label: "jobs for other labels", value: jobs.length - matching.length },
        { label: "repositories", value: names.length },
        ...(remainingRequests === undefined ? [] : [{ label: "remaining API requests", value: remainingRequests }]),
      ],
    };
  }

  async #listRepositories(): Promise<string[]> {
    const { runnerScope, owner } = this.values;
    const path = [runnerScope === "repo" ? "users" : "orgs", owner, "repos"];
    // The default order is by creation, newest first, in which a new repository shifts every page.
    const repositories = await this.#listPages(path, { sort: "created", direction: "asc" }, repositoriesSchema);
    return repositories.flatMap(({ name, archived }) => (archived ? [] : name));
  }

  /** Undefined if the repository is not found. */
  async #listRepositoryJobs(name: string): Promise<Job[] | undefined> {
    const path = ["repos", this.values.owner, name, "actions", "runs"];
    const runIds = new Set<number>();
    for (const status of UNFINISHED_STATUSES) {
      const query = { status, exclude_pull_requests: "true" };
      const runs = await this.#listPages(path, query, runsSchema, MAX_RUN_PAGES).catch(ignoreNotFound);
      if (!runs) return undefined;
      for (const { id } of runs) runIds.add(id);
    }
    // A run that was deleted since it was listed has no jobs.
    const listRunJobs = async (id: number): Promise<Job[]> =>
      (await this.#listPages([...path, String(id), "jobs"], {}, jobsSchema).catch(ignoreNotFound)) ?? [];
    return (await Promise.all([...runIds].map(listRunJobs))).flat();
  }

  async #listPages<T>(path: string[], filter: object, schema: z.ZodType<T[]>, maxPages = MAX_PAGES): Promise<T[]> {
    const items: T[] = [];
    for (let page = 1; page <= maxPages; page++) {
      const query = { ...filter, per_page: PAGE_SIZE, page };
      const pageItems = await this.api.get({ path, query, schema, useEtag: this.values.enableEtags }, this.signal);
      items.push(...pageItems);
      if (pageItems.length < PAGE_SIZE) return items;
    }
    this.#incomplete = `only the first ${items.length} items of ${schema.description} were read`;
    return items;
  }
}

export function createGitHubScaler(values: GitHubValues, context: ScalerContext): Scaler {
  const { value: api, release } = acquireGitHubApi(values, context);
  function listJobs(signal: AbortSignal): Promise<RunnerJobs> {
    // After one request fails, the rest would only use up the rate limit.
    const scan = new AbortController();
    return new JobScan(api, values, AbortSignal.any([signal, scan.signal])).listJobs().finally(() => scan.abort());
  }
  const timeoutMs = Math.max(context.timeoutMs, READ_TIMEOUT_MS);
  return { endpoint: api.endpoint, timeoutMs, ...createRunnerReads(listJobs), close: release };
}
