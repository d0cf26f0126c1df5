// The job queues of Azure Pipelines and Forgejo.
import { type FakeServer, startFakeServer } from "./http-server.ts";

export const AGENT_POOL = { id: 7, name: "linux" };

/** Organization `shop`. The job requests endpoint is undocumented, so `jobs` have the fields that KEDA reads. */
export function startAzurePipelines(authorization: string, jobs: Record<string, unknown>[]): Promise<FakeServer> {
  return startFakeServer(({ url: { pathname, searchParams }, headers }) => {
    if (headers.authorization !== authorization) return { status: 203, body: "<html>Sign in</html>" };
    if (pathname === "/shop/_apis/distributedtask/pools") {
      const value = (searchParams.get("poolName") ?? AGENT_POOL.name) === AGENT_POOL.name ? [AGENT_POOL] : [];
      return { body: { count: value.length, value } };
    }
    if (pathname !== `/shop/_apis/distributedtask/pools/${AGENT_POOL.id}/jobrequests`) return { status: 404 };
    const value = jobs
      .map((job, index) => ({ requestId: index + 1, result: undefined, ...job }))
      .filter(({ result }) => !result || searchParams.get("completedRequestCount") !== "0")
      .slice(0, Number(searchParams.get("$top") ?? jobs.length));
    return { body: { count: value.length, value } };
  });
}

/** `jobs` is by the path between `/api/v1/` and `/runners/jobs`. */
export function startForgejo(
  token: string,
  jobs: Record<string, { status: string; runs_on: string[] }[]>,
): Promise<FakeServer> {
  return startFakeServer(({ url, headers }) => {
    if (headers.authorization !== `token ${token}`) return { status: 401, body: { message: "invalid token" } };
    const scopeJobs = jobs[/^\/api\/v1\/(.+)\/runners\/jobs$/.exec(url.pathname)?.[1] ?? ""];
    if (!scopeJobs) return { status: 404, body: { message: "The target couldn't be found." } };
    const labels = url.searchParams.get("labels")?.split(",") ?? [];
    const matching = scopeJobs.filter((job) => job.runs_on.every((label) => labels.includes(label)));
    return { body: matching.length > 0 ? matching.map((job, id) => ({ id, ...job })) : null };
  });
}
