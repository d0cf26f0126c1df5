import { expect, test } from "bun:test";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { readOnce } from "../../harness/assertions/trigger-reader.ts";
import { LOOPBACK, reservePort } from "../../harness/process/ports.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { ca, client } from "../fixtures/servers.ts";

const context = { timeoutMs: 60_000 };
const buildTrigger = (url, metadata = {}, auth = {}) => ({
  type: "metrics-api",
  metadata: { url, valueLocation: "n", targetValue: "1", ...metadata },
  auth,
  context,
});

async function serveGzip(body) {
  const port = await reservePort();
  const server = createServer((_, response) => response.writeHead(200, { "content-encoding": "gzip" }).end(body));
  await new Promise((resolve) => server.listen(port, LOOPBACK, resolve).unref());
  return `http://${LOOPBACK}:${port}`;
}

test.concurrent.each([
  ["is decompressed", gzipSync('{"n": 42}'), 42],
  ["is limited after decompression", gzipSync(" ".repeat(9 * 2 ** 20)), expect.stringContaining("more than 8 MiB")],
  ["that is invalid is an error", '{"n": 42}', expect.stringContaining("expected gzip data")],
])("a gzip body %s", async (_, body, expected) =>
  expect(await readOnce(buildTrigger(await serveGzip(body)))).toEqual(expected),
);

test.concurrent("reads a series in more than 8 MiB of Prometheus text", async () => {
  const { url } = await startFakeServer(() => ({ body: `${"other_metric 1\n".repeat(700_000)}jobs 7` }));
  expect(await readOnce(buildTrigger(url, { format: "prometheus", valueLocation: "jobs" }))).toBe(7);
});

test.concurrent("presents the client certificate to the source and the token server if ca is set", async () => {
  const tls = { ...(await ca.issueServer([LOOPBACK])), ca: ca.cert, requestCert: true };
  const { url } = await startFakeServer(() => ({ body: { n: 3, access_token: "token" } }), tls);
  const auth = { oauthTokenURI: url, clientID: "id", ca: ca.cert, cert: client.cert, key: client.key };
  expect(await readOnce(buildTrigger(url, { authMode: "oauth" }, auth))).toBe(3);
});

test.concurrent("OAuth2 repeats parameters, retries in the form after any status, and reads a form", async () => {
  const server = await startFakeServer(({ method, headers }) => {
    if (method === "GET") return { body: { n: headers.authorization === "Bearer a+b" ? 5 : 0 } };
    return headers.authorization ? { status: 500 } : { body: "token_type=bearer&access_token=a%2Bb" };
  });
  const auth = { oauthTokenURI: server.url, clientID: "id", endpointParams: "resource=a&resource=b" };
  expect(await readOnce(buildTrigger(server.url, { authMode: "oauth" }, auth))).toBe(5);
  expect(new URLSearchParams(server.requests[1].body).getAll("resource")).toEqual(["a", "b"]);
});
