import { afterAll, expect, test } from "bun:test";
import { z } from "zod";
import { param } from "../parameters/param.ts";
import { withBasicAuth } from "./http-auth.ts";
import { defineHttpTrigger } from "./http-trigger.ts";

let lastRequest = {};
const server = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  async fetch(request) {
    const { pathname, search, searchParams } = new URL(request.url);
    const headers = Object.fromEntries(request.headers);
    lastRequest = { method: request.method, target: pathname + search, headers, body: await request.text() };
    return new Response(searchParams.get("body") ?? '{"count":3}', {
      status: Number(searchParams.get("status") ?? 200),
    });
  },
});
afterAll(() => server.stop(true));

async function readValue(request) {
  const schema = z.object({ count: z.number() }).describe("a count");
  const definition = defineHttpTrigger({
    type: "example",
    parameters: { host: param.url("The server.") },
    getConnection: ({ host }) => ({ url: host, auth: [withBasicAuth("user", "password")] }),
    read: async (http) => ({ value: http.parseJson(await http.send(request), schema).count, details: [] }),
  });
  const scaler = await definition.createScaler(
    { host: new URL("/api/", server.url) },
    { owner: { namespace: "shop" }, allowLinkLocal: false },
  );
  return (await scaler.read(new AbortController().signal).finally(scaler.close)).value;
}

test("encodes path segments and query values, and authenticates", async () => {
  expect(await readValue({ path: ["a/b?c"], query: { q: "x&y=1", unset: undefined } })).toBe(3);
  const headers = { authorization: `Basic ${btoa("user:password")}` };
  expect(lastRequest).toMatchObject({ method: "GET", target: "/api/a%2Fb%3Fc?q=x%26y%3D1", headers });
});

test.each([
  [{ json: { a: "&" } }, "application/json", '{"a":"&"}'],
  [{ form: { a: "&" } }, "application/x-www-form-urlencoded", "a=%26"],
])("%j is a POST of %s", async (request, contentType, body) => {
  await readValue(request);
  expect(lastRequest).toMatchObject({ method: "POST", headers: { "content-type": contentType }, body });
});

test.each([
  [{ status: 401 }, "unauthenticated", "401 Unauthorized"],
  [{ status: 429 }, "rate-limited", "429 Too Many Requests"],
  [{ status: 503 }, "unavailable", "503 Service Unavailable"],
  [{ body: "<html>" }, "invalid-response", "expected JSON"],
  [{ body: '{"count":null}' }, "invalid-response", "expected a count"],
])("a response with %j throws %s", async (query, code, message) => {
  await expect(readValue({ query })).rejects.toMatchObject({ code, message: expect.stringContaining(message) });
});
