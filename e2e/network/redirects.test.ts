import { expect, test } from "bun:test";
import { createCa } from "../harness/pki.ts";
import { startFakeServer } from "../servers/fakes/http-server.ts";
import { buildHttpTrigger, RUNTIMES, runClient } from "./run-client.ts";

const ca = await createCa();
const [serverPair, client] = [await ca.issueServer(), await ca.issueClient("scaler")];
const mutualTls = { ...serverPair, ca: ca.cert, requestCert: true };
const buildResponse = () => ({ body: { value: 3 } });

/** Copies the path and query into Location, as a reverse proxy does. */
const startRedirector = (origin, tls?) =>
  startFakeServer(({ url }) => ({ status: 308, headers: { location: origin + url.pathname + url.search } }), tls);

test.each(RUNTIMES)("on %s, a redirect to another origin is followed without credentials", async (runtime) => {
  const [target, mutualTarget] = [
    await startFakeServer(buildResponse, serverPair),
    await startFakeServer(buildResponse, mutualTls),
  ];
  const [plain, mutual] = [await startRedirector(target.url), await startRedirector(mutualTarget.url, mutualTls)];
  const countdown = await startFakeServer(({ url, headers }) => {
    const remaining = Number(url.pathname.slice(1));
    if (!headers.authorization) return { status: 401 };
    return remaining > 0 ? { status: 302, headers: { location: `/${remaining - 1}` } } : buildResponse();
  });
  const buildTrigger = (url, authMode, auth, metadata = {}) =>
    buildHttpTrigger(url, { ca: ca.cert, ...auth }, { authMode, ...metadata });
  const oauth = {
    oauthTokenURI: plain.url,
    clientID: "id",
    clientSecret: "CANARY",
    endpointParams: "assertion=CANARY",
  };
  const operations = {
    bearer: buildTrigger(plain.url, "bearer", { token: "CANARY" }),
    custom: buildTrigger(plain.url, "custom", { customAuthHeader: "X-Secret", customAuthValue: "CANARY" }),
    headerKey: buildTrigger(plain.url, "apiKey", { apiKey: "CANARY" }),
    queryKey: buildTrigger(`${plain.url}/stats?queue=jobs`, "apiKey", { apiKey: "CANARY" }, { method: "query" }),
    nineRedirects: buildTrigger(`${countdown.url}/9`, "bearer", { token: "CANARY" }),
    tenRedirects: buildTrigger(`${countdown.url}/10`, "bearer", { token: "CANARY" }),
    certificate: buildTrigger(mutual.url, "tls", { cert: client.cert, key: client.key }),
    tokenRequest: buildTrigger(countdown.url, "oauth", oauth),
  };
  expect(await runClient(runtime, { operations })).toEqual({
    ...Object.fromEntries(Object.keys(operations).map((name) => [name, 3])),
    tenRedirects: expect.stringContaining("still redirects after 10 requests"),
    certificate: expect.stringContaining(mutualTarget.url),
    tokenRequest: expect.stringContaining("the request body contains credentials"),
  });
  expect(target.requests.map(({ url }) => url.search).sort()).toEqual(["", "", "", "?queue=jobs"]);
  expect(JSON.stringify(target.requests)).not.toContain("CANARY");
  expect([mutual.requests.length, mutualTarget.requests.length]).toEqual([1, 0]);
});
