import { describe, expect, test } from "bun:test";
import { buildBasicAuthorization } from "../../../engine/net/url.ts";
import { readInFlight, readOnce, readResult, SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { startAzurePipelines, startForgejo } from "../../servers/fakes/ci-services.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { startTokenServer } from "../../servers/fakes/token-server.ts";
import { buildFailure } from "../databases/assertions.ts";

describe("azure-pipelines", async () => {
  const jobs = [
    { demands: ["Agent.Version -gtVersion 3.0"] },
    { demands: ["maven"], matchedAgents: [{ name: "template" }] },
    { demands: ["maven", "docker"], receiveTime: "2025-01-01T00:00:00Z", reservedAgent: { name: "agent-abc" } },
    { demands: ["maven", "docker", "gpu"] },
    { demands: ["Docker"] },
    { result: "succeeded" },
  ];
  const server = await startAzurePipelines(buildBasicAuthorization("", SECRET_CANARY), jobs);
  const buildTrigger = (metadata = {}, auth = { personalAccessToken: `${SECRET_CANARY}\n` }) => ({
    type: "azure-pipelines",
    metadata: { organizationURL: `${server.url}/shop/`, poolName: "linux", ...metadata },
    auth,
  });
  const demands = "maven,docker";

  test.each([
    [{}, 5],
    [{ scaleOnInFlight: "false" }, 4],
    [{ parent: "template" }, 1],
    [{ demands }, 3],
    [{ demands, caseInsensitiveDemandsProcessing: "true" }, 4],
    [{ demands, requireAllDemands: "true" }, 1],
    [{ demands, requireAllDemandsAndIgnoreOthers: "true" }, 2],
    [{ fetchUnfinishedJobsOnly: "true" }, 5],
  ])("%j counts %d jobs", async (metadata, value) => {
    expect(await readResult(buildTrigger(metadata))).toMatchObject({ value, incomplete: undefined });
  });

  test("a page of only unfinished jobs is a lower bound", async () => {
    const result = await readResult(buildTrigger({ jobsToFetch: "2" }));
    expect(result).toMatchObject({ value: 2, incomplete: expect.stringContaining("fetchUnfinishedJobsOnly") });
  });

  test("an unknown pool and a sign-in page are errors", async () => {
    expect(await readResult(buildTrigger({ poolName: "a&b" }))).toMatchObject(
      buildFailure("not-found", "0 agent pools"),
    );
    const result = await readResult(buildTrigger({}, { personalAccessToken: "expired" }));
    expect(result).toMatchObject(buildFailure("unauthenticated", "401"));
  });

  test("a received job is work in flight on its agent", async () => {
    expect(await readInFlight(buildTrigger())).toMatchObject({ count: 1, consumers: [{ name: "agent-abc" }] });
  });

  test("a pod identity gets a token for Azure DevOps", async () => {
    const tokens = await startTokenServer({ token: (form) => form.get("scope") });
    Object.assign(process.env, tokens.azureEnv);
    const { url } = await startAzurePipelines("Bearer 499b84ac-1321-427f-aa17-267ca6975798/.default", [{}]);
    const trigger = buildTrigger({ organizationURL: `${url}/shop` }, {});
    expect(await readOnce(trigger, { identity: { provider: "azure-workload" } })).toBe(1);
  });
});

describe("forgejo-runner", async () => {
  const buildJobs = (count, status = "waiting") => Array(count).fill({ status, runs_on: ["docker", "c++"] });
  const { url } = await startForgejo(SECRET_CANARY, {
    "user/actions": buildJobs(1),
    admin: buildJobs(2),
    "orgs/shop/actions": buildJobs(3),
    "repos/shop/app/actions": [...buildJobs(3), ...buildJobs(1, "running")],
  });
  const buildTrigger = (metadata) => ({
    type: "forgejo-runner",
    metadata: { address: `${url}/`, labels: "docker,c++", ...metadata },
    auth: { token: SECRET_CANARY },
  });

  test.each([
    [{}, 1],
    [{ global: "true" }, 2],
    [{ global: "true", org: "shop" }, 3],
    [{ org: "shop", owner: "shop", repo: "app" }, 4],
    [{ labels: "docker" }, 0],
    [{ org: "absent" }, expect.stringContaining("404")],
  ])("the scope %j", async (metadata, expected) => {
    expect(await readOnce(buildTrigger(metadata))).toEqual(expected);
  });

  test("a running job is work in flight", async () => {
    expect(await readInFlight(buildTrigger({ owner: "shop", repo: "app" }))).toMatchObject({ count: 1 });
  });
});

describe("selenium-grid", () => {
  const chrome = { browserName: "chrome", platformName: "linux" };

  function buildNode({ stereotype = chrome, slots = 1, sessionCount = 0, status = "UP" } = {}) {
    const slot = { stereotype: JSON.stringify(stereotype) };
    const sessions = Array.from({ length: sessionCount }, (_, index) => ({ id: `session${index}`, slot }));
    const stereotypes = JSON.stringify([{ slots, stereotype }]);
    return {
      id: crypto.randomUUID(),
      uri: "http://10.0.0.7:5555",
      status,
      sessionCount,
      maxSession: slots,
      stereotypes,
      sessions,
    };
  }

  async function startGrid(requests, nodes, metadata = {}, auth = {}) {
    const sessionQueueRequests = requests.map((request) => JSON.stringify(request));
    const server = await startFakeServer(() => ({
      body: { data: { nodesInfo: { nodes }, sessionsInfo: { sessionQueueRequests } } },
    }));
    return { type: "selenium-grid", metadata: { url: server.url, ...chrome, ...metadata }, auth, server };
  }

  test.each([
    ["no node", 3, [], {}, 3],
    ["two sessions per new node", 3, [], { nodeMaxSessions: "2" }, 2],
    ["a free slot", 3, [buildNode()], {}, 2],
    ["a draining node", 3, [buildNode({ status: "DRAINING" })], {}, 3],
    ["a running session and a free slot", 3, [buildNode({ slots: 2, sessionCount: 1 })], {}, 3],
    [
      "another browser's node",
      1,
      [buildNode({ stereotype: { browserName: "firefox" }, slots: 2, sessionCount: 1 })],
      {},
      1,
    ],
    [
      "sessionBrowserName",
      0,
      [buildNode({ stereotype: { ...chrome, browserName: "b" }, sessionCount: 1 })],
      { sessionBrowserName: "b" },
      1,
    ],
  ])("%s", async (_, requestCount, nodes, metadata, expected) => {
    expect(await readOnce(await startGrid(Array(requestCount).fill(chrome), nodes, metadata))).toBe(expected);
  });

  test.each([
    [{ browserName: "Chrome", platformName: "LINUX" }, {}, 1],
    [{ platformName: undefined }, {}, 0],
    [{ platformName: "any" }, { platformName: "" }, 1],
    [{ platformName: "win10" }, { platformName: "Windows 11" }, 1],
    [{ platformName: "windows" }, { platformName: "Windows 11" }, 0],
    [{ browserVersion: "131" }, { browserVersion: "131.0" }, 1],
    [{ browserVersion: "131" }, {}, 0],
    [{}, { browserVersion: "131.0" }, 0],
    [{ "se:downloadsEnabled": true }, {}, 1],
    [{ "se:downloadsEnabled": true }, { enableManagedDownloads: "false" }, 0],
    [{ "app:tier": ["a"] }, { capabilities: '{"app:tier": ["a"], "goog:option": 1}' }, 1],
    [{ "app:tier": "b" }, { capabilities: '{"app:tier": "a"}' }, 0],
    [{ browserName: 5 }, {}, 0],
  ])("the request %j, for a trigger with %j, counts %d", async (request, metadata, expected) => {
    expect(await readOnce(await startGrid([{ ...chrome, ...request }], [], metadata))).toBe(expected);
  });

  test("sessions are work in flight at their node's address, and a token is sent with its scheme", async () => {
    const auth = { authType: "Bearer", accessToken: SECRET_CANARY };
    const grid = await startGrid([], [buildNode({ sessionCount: 1 }), buildNode()], {}, auth);
    expect(await readInFlight(grid)).toMatchObject({
      count: 1,
      consumers: [{ address: "10.0.0.7", count: 1 }, { count: 0 }],
    });
    expect(grid.server.requests[0].headers.authorization).toBe(`Bearer ${SECRET_CANARY}`);
  });

  test("a GraphQL error is not 0", async () => {
    const { url } = await startFakeServer(() => ({ body: { data: null, errors: [{ message: SECRET_CANARY }] } }));
    expect(await readResult({ type: "selenium-grid", metadata: { url } })).toMatchObject({ code: "invalid-response" });
  });
});
