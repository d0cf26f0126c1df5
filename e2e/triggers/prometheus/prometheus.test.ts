import { expect, test } from "bun:test";
import { openTrigger, readOnce, SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { startTokenServer } from "../../servers/fakes/token-server.ts";
import { buildQueryTrigger, buildSecureQuery, login, otherCa, prometheus } from "./servers.ts";

prometheus.series.set('jobs{queue="a+b&c"}', 4).set('jobs{queue="d"}', 2.5);
const scraped = openTrigger(buildQueryTrigger("sum(jobs)"));
await scraped.waitForValue(6.5).finally(scraped.close);
// An empty result is incomplete until the new server has scraped its target twice.
const warmedUp = openTrigger(buildQueryTrigger("absent_series"));
await warmedUp.waitForValue(({ incomplete }) => incomplete === undefined).finally(warmedUp.close);

const tokens = await startTokenServer({ token: () => "granted" });
const oauth2 = { oauthTokenURI: tokens.tokenUrl, clientID: tokens.clientId, clientSecret: tokens.clientSecret };

/** Prometheus leaves tokens and tenants to a gateway in front of it. */
const startGateway = () =>
  startFakeServer(async ({ url }) => ({
    body: await (await fetch(prometheus.url + url.pathname + url.search)).json(),
  }));

test.concurrent.each([
  ['jobs{queue="a+b&c"}', 4],
  ["scalar(sum(jobs))", 6.5],
  ["sum(\n  jobs # every queue\n) * 1e21", 6.5e21],
  ["jobs", "the query returned 2 series, not one"],
  ["jobs[1m]", "the query returned a range, not a number"],
  ['"text"', "the query returned a string, not a number"],
  ["sum(jobs", `${prometheus.url} rejected the query: parse error at 1:9`],
  ["jobs + on() jobs", expect.stringContaining("returned 422")],
])("%j returns %j", async (query, expected) => {
  expect(await readOnce(buildQueryTrigger(query))).toEqual(expected);
});

test.concurrent.each([
  ['absent_series{job="absent"}', "empty"],
  ["vector(0) / 0", "NaN"],
  ["-1 / 0", "-Inf"],
])("%s is 0 with a warning, or fails when null values are not ignored", async (query, raw) => {
  using reader = openTrigger(buildQueryTrigger(query));
  const warning = `the result is ${raw}, treated as 0`;
  expect(await reader.read()).toMatchObject({ value: 0, warning, details: [{ value: raw }], empty: raw === "empty" });
  expect(await readOnce(buildQueryTrigger(query, { ignoreNullValues: "false" }))).toContain(`the result is ${raw}`);
});

test.concurrent("a negative result is 0, and activates by its own value", async () => {
  using reader = openTrigger(buildQueryTrigger("-3", { activationThreshold: "-2" }));
  expect(await reader.read()).toMatchObject({ value: 0, activity: { active: false } });
});

test.concurrent("mutual TLS and a password work under a path prefix, and each failure is reported", async () => {
  expect(await readOnce(buildSecureQuery("3"))).toBe(3);
  expect(await readOnce(buildSecureQuery("3", { ca: otherCa.cert }))).toContain("unknown authority");
  expect(await readOnce(buildSecureQuery("3", { ca: otherCa.cert }, { unsafeSsl: "true" }))).toBe(3);
  expect(await readOnce(buildSecureQuery("3", { password: SECRET_CANARY }))).toContain("401 Unauthorized");
  expect(await readOnce(buildSecureQuery("3", {}, { authModes: "basic" }))).toBe(3);
  expect(await readOnce(buildSecureQuery("3", { cert: "", key: "" }, { authModes: "basic" }))).toMatch(
    /certificate|handshake|closed the connection/,
  );
  expect(await readOnce(buildSecureQuery("3", { ca: SECRET_CANARY }))).toBe("ca is not a PEM certificate");
});

test.concurrent.each([
  ["bearer", { bearerToken: "abc\n" }, { authorization: "Bearer abc" }],
  ["basic", { username: "a" }, { authorization: `Basic ${btoa("a:")}` }],
  ["oauth", oauth2, { authorization: "Bearer granted" }],
  ["apiKey", { apiKey: "abc" }, { "x-api-key": "abc" }],
  [
    "bearer, custom",
    { token: "abc", customAuthHeader: "X-Key", customAuthValue: "d" },
    { authorization: "Bearer abc", "x-key": "d" },
  ],
])("authModes %s sends its headers", async (authModes, auth, headers) => {
  const gateway = await startGateway();
  expect(await readOnce(buildQueryTrigger("3", { serverAddress: gateway.url, authModes }, auth))).toBe(3);
  expect(gateway.requests).toMatchObject([{ headers }]);
});

test.concurrent("headers and query parameters are sent unchanged, and credentials only with a mode", async () => {
  const gateway = await startGateway();
  const extras = {
    namespace: "a&query=9",
    queryParameters: "dedup=true, x=a b",
    customHeaders: "X-Scope-OrgID=shop,X-Pad=YQ==",
  };
  expect(await readOnce(buildQueryTrigger("3", { serverAddress: `${gateway.url}/`, ...extras }, login))).toBe(3);
  const [{ url, headers }] = gateway.requests;
  expect(Object.fromEntries(url.searchParams)).toEqual({ query: "3", namespace: "a&query=9", dedup: "true", x: "a b" });
  expect(headers).toMatchObject({ "x-scope-orgid": "shop", "x-pad": "YQ==" });
  expect(headers.authorization).toBeUndefined();
});
