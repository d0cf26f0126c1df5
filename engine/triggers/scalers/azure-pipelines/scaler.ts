import { z } from "zod";
import { acquireHttp, createStatusError, type HttpRequest, parseResponse } from "../../../net/http.ts";
import { buildBasicAuthorization } from "../../../net/url.ts";
import { TriggerError } from "../../../util/errors.ts";
import { createRunnerReads, type RunnerJobs } from "../../clients/runner-jobs.ts";
import type { Scaler, ScalerContext } from "../../definition.ts";
import type { PipelinesValues } from "./parameters.ts";

/** The application ID of Azure DevOps in Entra ID. */
const DEVOPS_RESOURCE = "499b84ac-1321-427f-aa17-267ca6975798";
/** The service returns no more jobs than this, whatever `$top` is. */
const MAX_TOP = 200;
const READ_TIMEOUT_MS = 15_000;
const LOGIN_HINT = "check that the token has not expired, and has the Agent Pools (read) scope";

const agentSchema = z.object({ name: z.string().nullish() });
const jobSchema = z.object({
  requestId: z.number(),
  result: z.string().nullish(),
  receiveTime: z.string().nullish(),
  demands: z.array(z.string()).nullish(),
  matchedAgents: z.array(agentSchema).nullish(),
  reservedAgent: agentSchema.nullish(),
});
const jobsSchema = z.object({ value: z.array(jobSchema) }).describe("a list of job requests");
const poolsSchema = z.object({ value: z.array(z.object({ id: z.number() })) }).describe("a list of agent pools");

type Job = z.infer<typeof jobSchema>;

function matchesAgent(job: Job, values: PipelinesValues): boolean {
  if (values.parent) return job.matchedAgents?.some(({ name }) => name === values.parent) ?? false;
  if (!values.demands) return true;
  const toDemandSet = (demands: string[]): Set<string> =>
    new Set(
      demands
        .filter((demand) => !demand.startsWith("Agent.Version"))
        .map((demand) => (values.caseInsensitiveDemandsProcessing ? demand.toLowerCase() : demand)),
    );
  const [required, offered] = [toDemandSet(job.demands ?? []), toDemandSet(values.demands)];
  if (values.requireAllDemands) return required.isSubsetOf(offered) && offered.isSubsetOf(required);
  return values.requireAllDemandsAndIgnoreOthers ? offered.isSubsetOf(required) : required.isSubsetOf(offered);
}

function summarizeJobs(jobs: Job[], values: PipelinesValues, top: number | undefined): RunnerJobs {
  const unfinished = jobs.filter(({ result }) => !result);
  const matching = unfinished.filter((job) => matchesAgent(job, values));
  const running = matching.filter(({ receiveTime }) => receiveTime && !receiveTime.startsWith("0001-"));
  const isTruncated = top !== undefined && unfinished.length === jobs.length && jobs.length >= Math.min(top, MAX_TOP);
  return {
    waitingCount: matching.length - running.length,
    running: running.map(({ requestId, reservedAgent }) => ({ id: requestId, runnerName: reservedAgent?.name })),
    incomplete: isTruncated ? `all ${jobs.length} fetched jobs are unfinished: set fetchUnfinishedJobsOnly` : undefined,
    details: [{ label: "jobs for other agents", value: unfinished.length - matching.length }],
  };
}

export function createPipelinesScaler(values: PipelinesValues, context: ScalerContext): Scaler {
  const { organizationURL: url, personalAccessToken, poolName, fetchUnfinishedJobsOnly } = values;
  const { value: client, release } = acquireHttp(url, {}, context);
  const { endpoint } = client;
  let resolvedPoolId: number | undefined;

  async function getResource<T>(request: Partial<HttpRequest>, schema: z.ZodType<T>, signal: AbortSignal): Promise<T> {
    const authorization = personalAccessToken
      ? buildBasicAuthorization("", personalAccessToken)
      : `Bearer ${await context.credentials.getAzureAccessToken(DEVOPS_RESOURCE, signal)}`;
    const headers = { authorization, accept: "application/json", "x-tfs-fedauthredirect": "Suppress" };
    const path = ["_apis", "distributedtask", "pools", ...(request.path ?? [])];
    const response = await client.send({ url, path, query: request.query, headers }, signal);
    // The response to an invalid token can be a sign-in page with status 203.
    if (response.status === 203) throw createStatusError(endpoint, { ...response, status: 401 }, LOGIN_HINT);
    return parseResponse(endpoint, response, schema, { 401: LOGIN_HINT, 404: "check organizationURL and the pool" });
  }

  async function resolvePoolId(signal: AbortSignal): Promise<number | undefined> {
    if (!poolName) return values.poolID;
    const { value: pools } = await getResource({ query: { poolName } }, poolsSchema, signal);
    if (pools.length === 1) return pools[0]?.id;
    const remediation = "check poolName and the credential's access to the pool, or set poolID";
    throw new TriggerError("not-found", `${endpoint} has ${pools.length} agent pools named ${poolName}`, {
      remediation,
    });
  }

  async function listJobs(signal: AbortSignal): Promise<RunnerJobs> {
    const poolId = resolvedPoolId ?? (await resolvePoolId(signal));
    // With `$top`, the service omits `matchedAgents`.
    const top = fetchUnfinishedJobsOnly || values.parent ? undefined : values.jobsToFetch;
    const query = { $top: top, completedRequestCount: fetchUnfinishedJobsOnly ? 0 : undefined };
    // After a failure the name is resolved again, because the pool may have been recreated.
    resolvedPoolId = undefined;
    const { value: jobs } = await getResource({ path: [String(poolId), "jobrequests"], query }, jobsSchema, signal);
    resolvedPoolId = poolId;
    return summarizeJobs(jobs, values, top);
  }

  const timeoutMs = Math.max(context.timeoutMs, READ_TIMEOUT_MS);
  return { endpoint, timeoutMs, ...createRunnerReads(listJobs, values.scaleOnInFlight), close: release };
}
