import { expect, test } from "bun:test";
import { openTrigger, readOnce, readResult } from "../../harness/assertions/trigger-reader.ts";
import { startApi } from "../fixtures/api-server.ts";

const bodies = {
  "/json": '{"queue":{"size":4}}',
  "/yaml": "queue:\n  size: 5\n",
  "/xml": "<queue><size>6</size></queue>",
  "/prometheus": 'size{queue="mail"} 7\n',
};
const seen = new Map();
const api = await startApi((request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://api");
  seen.set(searchParams.get("case"), { ...request.headers, ...Object.fromEntries(searchParams) });
  if (pathname === "/token") response.end('{"access_token":"CANARY-granted","expires_in":3600}');
  else if (pathname === "/busy") response.writeHead(429, { "retry-after": "7" }).end(bodies["/json"]);
  else response.end(bodies[pathname] ?? "<html>CANARY");
});

const buildTrigger = (path, metadata = {}, auth = {}) => ({
  type: "metrics-api",
  metadata: { url: api.url + path, valueLocation: "queue.size", targetValue: "1", ...metadata },
  auth,
});

test.concurrent.each([
  ["json", "queue.size", 4],
  ["yaml", "queue.size", 5],
  ["xml", "queue.size", 6],
  ["prometheus", 'size{queue="mail"}', 7],
])("reads %s, and does not quote a body in another format", async (format, valueLocation, value) => {
  expect(await readOnce(buildTrigger(`/${format}`, { format, valueLocation }))).toBe(value);
  expect(await readOnce(buildTrigger("/page", { format, valueLocation }))).toContain("the response");
});

test.concurrent.each([
  ["bearer", { authMode: "bearer" }, { token: "CANARY" }, { authorization: "Bearer CANARY" }],
  [
    "basic",
    { authMode: "basic" },
    { username: "a", password: "CANARY" },
    { authorization: `Basic ${btoa("a:CANARY")}` },
  ],
  ["header", { authMode: "apiKey" }, { apiKey: "CANARY" }, { "x-api-key": "CANARY" }],
  ["named", { authMode: "apiKey", keyParamName: "Key" }, { apiKey: "CANARY" }, { key: "CANARY" }],
  ["query", { authMode: "apiKey", method: "query" }, { apiKey: "CANARY&a=b" }, { api_key: "CANARY&a=b" }],
  ["custom", { authModes: "custom" }, { customAuthHeader: "Pass", customAuthValue: "CANARY" }, { pass: "CANARY" }],
  [
    "oauth",
    { authModes: "oauth" },
    { oauthTokenURI: `${api.url}/token`, clientID: "a", clientSecret: "CANARY" },
    { authorization: "Bearer CANARY-granted" },
  ],
])("authenticates by %s", async (name, metadata, auth, sent) => {
  expect(await readOnce(buildTrigger(`/json?case=${name}`, metadata, auth))).toBe(4);
  expect(seen.get(name)).toMatchObject(sent);
});

test.concurrent("reads no number from an error response, and honours Retry-After", async () => {
  expect(await readResult(buildTrigger("/busy"))).toMatchObject({
    error: expect.stringContaining("429"),
    retryAfterMs: 7000,
  });
});

// An API server rejects loopback addresses in an EndpointSlice, so the list of them is given here.
test.concurrent("combines a Service's pods, and a result without one of them is incomplete", async () => {
  const sizes = { "127.0.0.2": 2, "127.0.0.3": 10 };
  const hosts = Object.keys(sizes);
  for (const host of hosts) {
    await startApi((_, response) => response.end(JSON.stringify({ queue: { size: sizes[host] } })), {
      host,
      port: api.port,
    });
  }
  const requests = new Set();
  const getObjects = async (path, { query }) => {
    requests.add(`${path} ${query.labelSelector}`);
    return { items: [{ ports: [{ port: api.port }], endpoints: hosts.map((host) => ({ addresses: [host] })) }] };
  };
  const buildAggregatedTrigger = (aggregationType) => ({
    ...buildTrigger("", {
      url: `http://api.shop:${api.port}/`,
      aggregateFromKubeServiceEndpoints: "true",
      aggregationType,
    }),
    context: { kube: { get: getObjects } },
  });
  expect(
    await Promise.all(["average", "sum", "max", "min"].map((type) => readOnce(buildAggregatedTrigger(type)))),
  ).toEqual([6, 12, 10, 2]);
  expect([...requests]).toEqual([
    "/apis/discovery.k8s.io/v1/namespaces/shop/endpointslices kubernetes.io/service-name=api",
  ]);

  const session = openTrigger(buildAggregatedTrigger("sum"));
  expect(await session.read()).not.toHaveProperty("incomplete");
  sizes["127.0.0.3"] = undefined;
  expect(await session.read()).toMatchObject({ value: 2, incomplete: expect.stringContaining("1 of 2 pods") });
  sizes["127.0.0.2"] = 30;
  expect(await readOnce(session)).toBe(30);
  expect(await readResult(buildAggregatedTrigger("sum"))).toMatchObject({ value: 30, incomplete: expect.any(String) });
  sizes["127.0.0.2"] = undefined;
  expect(await readOnce(session)).toContain("2 of 2 pods returned no value");
  hosts.length = 0;
  expect(await readOnce(session)).toContain("has no ready pod");
});
