import { expect, test } from "bun:test";
import { getAzureAccessToken } from "../../engine/credentials/cloud/azure.ts";
import { getOAuth2Token } from "../../engine/credentials/providers/oauth2.ts";
import { waitUntil } from "../harness/assertions/wait.ts";
import { startFakeServer } from "../servers/fakes/http-server.ts";
import { startTokenServer } from "../servers/fakes/token-server.ts";
import * as services from "./services.ts";

const entra = await services.getEntra();
const egressPolicy = { allowLinkLocal: false };
const neverAborted = new AbortController().signal;
const fetchToken = ({ tokenUrl, clientId, clientSecret }, overrides = {}) =>
  getOAuth2Token({ tokenUrl, clientId, clientSecret, ...overrides }, egressPolicy, neverAborted);
const getFailure = (promise) => promise.then(String, (error) => error.message);

test.concurrent.each(["header", "form"])(
  "oauth2 works with a server that requires the secret in the %s",
  async (secretIn) => {
    const server = await startTokenServer({
      secretIn,
      token: (form) => `${form.get("scope")}|${form.get("audience")}`,
    });
    expect(await fetchToken(server, { scopes: ["a", "b"], params: { audience: "x&y" } })).toBe("a b|x&y");
  },
);

test.concurrent("many triggers share one token, but not with a client whose secret is wrong", async () => {
  const server = await startTokenServer({ token: () => "token" });
  await Promise.all(Array.from({ length: 100 }, () => fetchToken(server)));
  expect(await fetchToken(server)).toBe("token");
  expect(server.requests).toHaveLength(1);
  expect(await getFailure(fetchToken(server, { clientSecret: "CANARY" }))).toBe(
    `the token server ${server.url} returned 401 Unauthorized (invalid_client)`,
  );
});

test.concurrent("a token is replaced before it expires", async () => {
  let issued = 0;
  const server = await startTokenServer({ expiresIn: 2, token: () => `token-${++issued}` });
  expect(await fetchToken(server)).toBe("token-1");
  await waitUntil(async () => (await fetchToken(server)) !== "token-1");
});

test.concurrent("a response with no token is an error", async () => {
  const { url } = await startFakeServer(() => ({ body: { note: "CANARY" } }));
  expect(await getFailure(fetchToken({ tokenUrl: url, clientId: "a", clientSecret: "b" }))).toBe(
    `invalid response from the token server ${url}: expected access_token`,
  );
});

test.concurrent.each([
  [{}, "api://one", "tenant", "controller"],
  [{ identityId: "other", identityTenantId: "a/../b" }, "api://two/", "a%2F..%2Fb", "other"],
])("Azure Workload Identity %j requests %s", async (identity, resource, tenant, client) => {
  const scope = `${resource.replace(/\/$/, "")}/.default`;
  expect(
    await getAzureAccessToken({ provider: "azure-workload", ...identity }, resource, egressPolicy, neverAborted),
  ).toStartWith("ey");
  const request = entra.requests.find(({ body }) => new URLSearchParams(body).get("scope") === scope);
  expect(request.url.pathname).toBe(`/${tenant}/oauth2/v2.0/token`);
  expect(new URLSearchParams(request.body).get("client_id")).toBe(client);
});
