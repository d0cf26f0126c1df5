import { expect, test } from "bun:test";
import { openTrigger } from "../../harness/assertions/trigger-reader.ts";
import { startOpenStack } from "../../servers/fakes/openstack.ts";
import { SECRET } from "../fixtures/monitoring-targets.ts";
import { buildFailure, buildTrigger, readTrigger } from "./helpers.ts";

test.concurrent.each([
  [{}, 7],
  [{ objectLimit: "4" }, 4],
  [{ onlyFiles: "true" }, 6],
  [{ objectPrefix: "in/" }, 5],
  [{ objectPrefix: "in/", objectLimit: "3" }, 3],
  [{ objectPrefix: "in/", objectDelimiter: "/" }, 4],
  [{ objectPrefix: "in/", objectDelimiter: "/", onlyFiles: "true" }, 2],
  [{ objectPrefix: "absent/" }, 0],
])("a container with the filter %j has %d objects", async (metadata, value) => {
  const result = await readTrigger("openstack-swift", { containerName: "tree", ...metadata });
  expect(result).toMatchObject({ value, incomplete: undefined });
});

test.concurrent.each([
  ["openstack-swift", { swiftURL: "" }, { regionName: "east" }, { value: 3 }],
  ["openstack-swift", { swiftURL: "" }, { regionName: "west" }, buildFailure("not-found")],
  ["openstack-swift", { containerName: "absent" }, {}, buildFailure("not-found")],
  ["openstack-metric", {}, { userID: "", appCredentialID: "monitor", appCredentialSecret: SECRET }, { value: 3 }],
  ["openstack-metric", { metricID: "idle" }, {}, buildFailure("unavailable")],
  ["openstack-metric", { metricID: "absent" }, {}, buildFailure("not-found")],
])("%s with %j and credentials %j is %j", async (type, metadata, auth, expected) => {
  expect(await readTrigger(type, metadata, auth)).toMatchObject(expected);
});

async function startSwift(names) {
  const server = await startOpenStack(SECRET, { metrics: {}, containers: { jobs: names } });
  const trigger = await buildTrigger("openstack-swift", { swiftURL: "", onlyFiles: "true" }, { authURL: server.url });
  return { server, trigger };
}

test("a token is reused, and replaced within the read once it is rejected", async () => {
  const { server, trigger } = await startSwift(["a"]);
  using reader = openTrigger(trigger);
  expect([await reader.read(), await reader.read()]).toMatchObject([{ value: 1 }, { value: 1 }]);
  expect(server.tokens.size).toBe(1);
  server.tokens.clear();
  expect(await reader.read()).toMatchObject({ value: 1 });
});

test("a listing past the page limit is a lower bound", async () => {
  const { trigger } = await startSwift(Array.from({ length: 50 }, (_, index) => `${100 + index}`));
  using reader = openTrigger(trigger);
  expect(await reader.read()).toMatchObject({ value: 40, incomplete: expect.stringContaining("20 pages") });
});
