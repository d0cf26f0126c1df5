// The behavior that every registered trigger type must have. The reader fails any read whose result contains the
// secret canary, which is in the fixtures' credentials and in every malformed response.
import { describe, expect, test } from "bun:test";
import { once } from "node:events";
import { createServer } from "node:net";
import { getExternalMetricName, parseTrigger } from "../../../engine/triggers/parse.ts";
import { findTrigger } from "../../../engine/triggers/registry.ts";
import { openTrigger, ownerSettings, readResult, SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { LOOPBACK, reservePort } from "../../harness/process/ports.ts";
import { createScriptRunner, SCRIPT_RUNTIMES } from "../../harness/process/script-runner.ts";
import { startProxy, startTlsProxy } from "../../harness/proxy.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { EXPECTED_VALUE, type Fixture } from "../fixtures/fixture.ts";
import { ca, client, wrongCa } from "../fixtures/servers.ts";

const SHORT_TIMEOUT = { timeoutMs: 2000 };
const LONG_TIMEOUT = { timeoutMs: 60_000 };
const SUCCESS = { ok: true, value: EXPECTED_VALUE };
const serverCertificate = await ca.issueServer([LOOPBACK]);

async function startTarget(type, fixture, protocol, start) {
  const { port, tlsPort, buildTrigger } = await start();
  const isApplicable = (name) => !fixture.notApplicable?.[name];
  const buildForPort = (port, authority, host = LOOPBACK) => {
    const address = `${host}:${port}`;
    const tls = authority && { ca: authority.cert, cert: client.cert, key: client.key };
    return {
      type,
      ...buildTrigger({ address, host, port: `${port}`, url: `http${tls ? "s" : ""}://${address}`, tls }),
    };
  };
  const buildWithShortTimeout = (port) => ({ ...buildForPort(port), ...(fixture.hasOwnTimeout && SHORT_TIMEOUT) });
  const target = { type, protocol, port, isApplicable, build: buildForPort, buildWithShortTimeout };
  // Some servers publish their statistics asynchronously.
  using reader = openTrigger(buildForPort(port), LONG_TIMEOUT);
  await reader.waitForValue(EXPECTED_VALUE);
  if (!isApplicable("network")) return target;
  const tlsOptions = {
    ...serverCertificate,
    ...(isApplicable("clientCertificate") && { ca: ca.cert, requestCert: true }),
    ...(protocol === "grpc" && { ALPNProtocols: ["h2"] }),
  };
  return { ...target, tlsPort: tlsPort ?? (await startTlsProxy(port, tlsOptions)) };
}

const buildFailure = (code, text) => ({ ok: false, code, error: expect.stringContaining(text) });
const waitForNoConnections = (proxy) => waitUntil(() => proxy.countOpenConnections() === 0, { timeout: 20_000 });

function defineFixtureTests(fixtures, targets) {
  describe.each(Object.entries(fixtures))("%s", (type, { metricName, notApplicable = {}, targets: declared }) => {
    test("has a target for each case that its fixture does not exclude", () => {
      const protocols = Object.keys(declared);
      expect(protocols.length === 0).toBe("runtimes" in notApplicable);
      expect(protocols.every((protocol) => protocol === "none")).toBe("network" in notApplicable);
    });

    test("has KEDA's metric name, or the declared difference", () => {
      const target = targets.find((candidate) => candidate.type === type);
      const metadata = metricName.metadata ?? target.build(target.port).metadata;
      const metricType = findTrigger(type).createScaler || findTrigger(type).readAt ? undefined : "Utilization";
      const { metric } = parseTrigger(findTrigger(type), { type, metadata, metricType }, ownerSettings);
      expect(metric.resource?.name ?? getExternalMetricName(0, metric)).toBe(
        metricName.actual?.name ?? metricName.keda,
      );
    });
  });
}

const buildHttpResponse = (status, body, length = body.length) =>
  `HTTP/1.1 ${status}\r\nContent-Length: ${length}\r\n\r\n${body}`;

/** Fragments of the HTTP, Redis, MySQL and PostgreSQL protocols. A parser that throws in a socket handler would end the process. */
const MALFORMED_RESPONSES = [
  `${SECRET_CANARY}\r\n`.repeat(100),
  buildHttpResponse("200 OK", SECRET_CANARY),
  buildHttpResponse("200 OK", `{"a":"${SECRET_CANARY}"}`),
  buildHttpResponse(`500 ${SECRET_CANARY}`, SECRET_CANARY),
  buildHttpResponse("200 OK", SECRET_CANARY, 600),
  `-ERR ${SECRET_CANARY}\r\n`,
  `+${SECRET_CANARY}\r\n:1\r\n:2\r\n`,
  `\x06\x00\x00\x00${SECRET_CANARY}`,
  `R\x00\x00\x00\x0a${SECRET_CANARY}`,
  "R\x00\x00\x00\x08\x00\x00\x00\x07",
  "D\x00\x00\x00\x06\x00\x00",
];
/** A fragment can also be an incomplete message, a huge length prefix, or a valid error response. */
const MALFORMED_CODES = [
  "invalid-response",
  "response-too-large",
  "timeout",
  "connection",
  "unavailable",
  "unauthenticated",
];

async function expectProtocolError({ build, isApplicable }, response, sendsFirst) {
  const [port, sockets] = [await reservePort(), new Set()];
  const server = createServer((socket) => {
    sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
    if (sendsFirst) socket.resume().write(response);
    else socket.once("data", () => socket.write(response));
  });
  await once(server.listen(port, LOOPBACK), "listening");
  const result = await readResult(build(port), SHORT_TIMEOUT);
  const description = `${JSON.stringify(response.slice(0, 40))}: ${JSON.stringify(result)}`;
  expect(result.ok, description).toBe(false);
  expect(MALFORMED_CODES, description).toContain(result.code);
  if (isApplicable("endpointInParseError")) expect(result.error, description).toContain(`:${port}`);
  await waitUntil(() => sockets.size === 0, { timeout: 20_000, description: `sockets to close after ${description}` });
  server.close();
}

function defineNetworkTests({ type, protocol, port, isApplicable, build, buildWithShortTimeout }) {
  describe.concurrent(`${type} over ${protocol}`, () => {
    test("the first read returns the value with details, and close leaves no socket", async () => {
      const proxy = await startProxy(port);
      const result = await readResult(build(proxy.port), LONG_TIMEOUT);
      expect(result).toMatchObject(SUCCESS);
      expect(result.details).not.toBeEmpty();
      await waitForNoConnections(proxy);
    });

    test("a closed port is a connection error", async () => {
      const closedPort = await reservePort();
      const result = await readResult(build(closedPort), LONG_TIMEOUT);
      expect(result).toMatchObject(buildFailure("connection", `:${closedPort}`));
      expect(result.error).toContain("refused");
    });

    test("a server that never responds is a timeout", async () => {
      const proxy = await startProxy(port);
      proxy.hang();
      expect(await readResult(buildWithShortTimeout(proxy.port), SHORT_TIMEOUT)).toMatchObject(
        buildFailure("timeout", `:${proxy.port}`),
      );
      await waitForNoConnections(proxy);
    });

    test("a malformed response is an error", async () => {
      await Promise.all(
        MALFORMED_RESPONSES.flatMap((response) =>
          [true, false].map((sendsFirst) =>
            expectProtocolError({ build: buildWithShortTimeout, isApplicable }, response, sendsFirst),
          ),
        ),
      );
    });

    if (protocol === "http") {
      test.each([
        [{ body: `<html>${SECRET_CANARY}` }, { code: "invalid-response" }],
        [{ status: 500, body: SECRET_CANARY }, { code: "unavailable" }],
        [
          { status: 503, headers: { "retry-after": "9" } },
          { code: "unavailable", retryAfterMs: 9000 },
        ],
      ])("the response %j is the failure %j", async (response, expected) => {
        const server = await startFakeServer(() => response);
        expect(await readResult(build(server.port), LONG_TIMEOUT)).toMatchObject({ ok: false, ...expected });
      });
    }

    if (isApplicable("sharedConnection")) {
      test("ten triggers share one connection, which closes with the last", async () => {
        const proxy = await startProxy(port);
        const readers = Array.from({ length: 10 }, () => openTrigger(build(proxy.port), LONG_TIMEOUT));
        for (const reader of readers) expect(await reader.read()).toMatchObject(SUCCESS);
        expect(proxy.countTotalConnections()).toBe(1);
        readers.pop().close();
        expect(await readers[0].read()).toMatchObject(SUCCESS);
        for (const reader of readers) reader.close();
        await waitForNoConnections(proxy);
      });
    }

    if (isApplicable("outage")) {
      test.each([
        ["dropConnections", "connection"],
        ["hang", "timeout"],
      ])("%s on an open connection is a %s error, and reads recover", async (fault, code) => {
        const proxy = await startProxy(port);
        const reader =
          fault === "hang"
            ? openTrigger(buildWithShortTimeout(proxy.port), SHORT_TIMEOUT)
            : openTrigger(build(proxy.port), LONG_TIMEOUT);
        await reader.waitForValue(EXPECTED_VALUE);
        proxy[fault]();
        // The second read fails while it reconnects.
        expect([await reader.read(), await reader.read()]).toMatchObject(
          Array(2).fill(buildFailure(code, `:${proxy.port}`)),
        );
        proxy.restore();
        await reader.waitForValue(EXPECTED_VALUE);
        reader.close();
        await waitForNoConnections(proxy);
      });
    }
  });
}

/** Returns `[description, trigger, expected result]` for each read of one target. */
function buildRuntimeCases({ type, protocol, port, tlsPort, isApplicable, build }) {
  const cases = [["plaintext", build(port), SUCCESS]];
  const hasTls = isApplicable("network") && isApplicable("tls");
  if (hasTls) cases.push(["untrusted CA", build(tlsPort, wrongCa), buildFailure("tls", "unknown")]);
  if (hasTls && isApplicable("customCa")) {
    cases.push(["trusted CA", build(tlsPort, ca), SUCCESS]);
    cases.push(["wrong host name", build(tlsPort, ca, "localhost"), buildFailure("tls", "name")]);
  }
  return cases.map(([name, ...rest]) => [`${type} over ${protocol}, ${name}`, ...rest]);
}

const readEach = createScriptRunner(new URL("read-each.ts", import.meta.url));

/** Reads each `[description, trigger, expected result]` once, in one process of `runtime`. */
export async function expectReadsOnRuntime(runtime, cases) {
  const results = await readEach(
    runtime,
    cases.map(([, trigger]) => trigger),
  );
  expect(Object.fromEntries(cases.map(([name], index) => [name, results[index]]))).toMatchObject(
    Object.fromEntries(cases.map(([name, , expected]) => [name, expected])),
  );
}

/** Starts the servers of a group and defines its tests. CONFORMANCE_TYPES, a comma-separated list, selects types. */
export async function defineConformanceTests(group: Record<string, Fixture>): Promise<void> {
  const selected = process.env.CONFORMANCE_TYPES?.split(",");
  const fixtures = Object.fromEntries(Object.entries(group).filter(([type]) => selected?.includes(type) ?? true));
  const targets = await Promise.all(
    Object.entries(fixtures).flatMap(([type, fixture]) =>
      Object.entries(fixture.targets).map(([protocol, start]) => startTarget(type, fixture, protocol, start)),
    ),
  );
  defineFixtureTests(fixtures, targets);
  for (const target of targets) if (target.isApplicable("network")) defineNetworkTests(target);
  test.each(SCRIPT_RUNTIMES)("on %s, every type reads, and verifies the server's CA and name", (runtime) =>
    expectReadsOnRuntime(runtime, targets.flatMap(buildRuntimeCases)),
  );
}
