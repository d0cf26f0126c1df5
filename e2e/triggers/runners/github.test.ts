import { expect, test } from "bun:test";
import { generateKeyPairSync } from "node:crypto";
import {
  openSession,
  openTrigger,
  readOnce,
  readResult,
  SECRET_CANARY,
} from "../../harness/assertions/trigger-reader.ts";
import { startGitHub } from "../../servers/fakes/github.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { buildFailure } from "../databases/assertions.ts";

const buildJob = (status = "queued", labels = ["self-hosted"], runnerName = undefined) => ({
  status,
  labels,
  runner_name: runnerName,
});
const buildRun = (...jobs) => ({
  status: jobs.some(({ status }) => status !== "queued") ? "in_progress" : "queued",
  jobs,
});

const buildTrigger = ({ url }, metadata = {}, auth = { personalAccessToken: SECRET_CANARY }) => ({
  type: "github-runner",
  metadata: { githubApiURL: url, owner: "shop", runnerScope: "org", ...metadata },
  auth,
});

async function startFake(repositories, overrides = {}) {
  const state = { owner: "shop", token: SECRET_CANARY, repositories, remaining: 5000, ...overrides };
  return { ...(await startGitHub(state)), state };
}

test.each([
  [{}, 2],
  [{ labels: "gpu" }, 4],
  [{ labels: "gpu", noDefaultLabels: "true" }, 2],
  [{ labels: "gpu", matchUnlabeledJobsWithUnlabeledRunners: "true" }, 3],
])("a runner with %j matches %d jobs", async (metadata, expected) => {
  const labelSets = [[], ["self-hosted", "Linux"], ["GPU"], ["gpu", "x64"], ["ubuntu-latest"]];
  const jobs = [...labelSets.map((labels) => buildJob("queued", labels)), buildJob("completed"), buildJob("waiting")];
  expect(await readOnce(buildTrigger(await startFake({ app: [buildRun(...jobs)] }), metadata))).toBe(expected);
});

test("every page of repositories, runs and jobs is read", async () => {
  const idle = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`idle${index}`, []]));
  const runs = [...Array(100).fill(buildRun(buildJob())), buildRun(...Array(101).fill(buildJob()))];
  expect(await readOnce(buildTrigger(await startFake({ ...idle, app: runs })), { timeoutMs: 120_000 })).toBe(201);
});

test("with ETags, an unchanged queue uses none of the rate limit, and each run keeps its own jobs", async () => {
  const runs = [buildRun(buildJob()), buildRun(buildJob(), buildJob(), buildJob())];
  const fake = await startFake({ app: runs });
  using reader = openTrigger(buildTrigger(fake, { enableEtags: "true" }));
  expect(await readOnce(reader)).toBe(4);
  const { remaining } = fake.state;
  expect(await readOnce(reader)).toBe(4);
  expect(fake.state.remaining).toBe(remaining);
  runs[0].jobs.push(buildJob());
  expect(await readOnce(reader)).toBe(5);
  expect(fake.state.remaining).toBe(remaining - 1);
});

test("an exhausted rate limit fails reads, and no trigger with that token sends a request until it resets", async () => {
  const fake = await startFake({ app: [] }, { remaining: 0 });
  using reader = openTrigger(buildTrigger(fake));
  const result = await reader.read();
  expect(result).toMatchObject(buildFailure("rate-limited", "exhausted until"));
  expect(result.retryAfterMs).toBeGreaterThan(0);
  expect(await readResult(buildTrigger(fake, { repos: "app" }))).toMatchObject({ code: "rate-limited" });
  expect(fake.requests).toHaveLength(1);
});

test.each([
  [{ status: 403, headers: { "retry-after": "600" } }, "rate-limited"],
  [{ status: 403, body: { message: "You have exceeded a secondary rate limit" } }, "rate-limited"],
  [{ status: 429 }, "rate-limited"],
  [{ status: 403, body: { message: "Resource not accessible by integration" } }, "forbidden"],
])("the response %j is %s", async (response, code) => {
  expect(await readResult(buildTrigger(await startFakeServer(() => response)))).toMatchObject({ ok: false, code });
});

test("a listed repository that is not found makes the count a lower bound", async () => {
  const fake = await startFake({ app: [buildRun(buildJob())] });
  const partial = await readResult(buildTrigger(fake, { repos: "app, hidden" }));
  expect(partial).toMatchObject({ value: 1, incomplete: expect.stringContaining("404 for hidden") });
  expect(await readResult(buildTrigger(fake, { repos: "hidden" }))).toMatchObject(
    buildFailure("not-found", "no listed"),
  );
});

test("an App exchanges its key for one installation token", async () => {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const fake = await startFake({ app: [buildRun(buildJob())] }, { app: { id: 12, installationId: 34, publicKey } });
  const auth = { appKey: privateKey.export({ type: "pkcs1", format: "pem" }) };
  const metadata = { applicationID: "12", installationID: "34" };
  using reader = openTrigger(buildTrigger(fake, metadata, auth));
  expect([await readOnce(reader), await readOnce(reader)]).toEqual([1, 1]);
  expect(fake.requests.filter(({ method }) => method === "POST")).toHaveLength(1);
  const wrongApp = await readResult(buildTrigger(fake, { ...metadata, applicationID: "13" }, auth));
  expect(wrongApp).toMatchObject({ code: "unauthenticated", remediation: "check applicationID and appKey" });
  expect(await readOnce(buildTrigger(fake, metadata, { appKey: SECRET_CANARY }))).toBe(
    "appKey is not a PEM private key",
  );
});

test("running jobs are work in flight, by runner name", async () => {
  const fake = await startFake({ app: [buildRun(buildJob(), buildJob("in_progress", ["self-hosted"], "runner-abc"))] });
  const session = openSession(buildTrigger(fake));
  expect(await session.read()).toMatchObject({ value: 2, includesInFlight: true, flow: { waiting: 1, inFlight: 1 } });
  expect(await session.readInFlight({})).toMatchObject({ count: 1, consumers: [{ name: "runner-abc", count: 1 }] });
  session.close();
});
