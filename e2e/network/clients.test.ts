// One trigger type for each client library, against its real server.
import { describe, expect, test } from "bun:test";
import { LOOPBACK } from "../harness/process/ports.ts";
import { startTlsProxy } from "../harness/proxy.ts";
import { EXPECTED_VALUE } from "../triggers/fixtures/fixture.ts";
import { FIXTURES } from "../triggers/fixtures/registry.ts";
import { ca, client } from "../triggers/fixtures/servers.ts";
import { RUNTIMES, runClient } from "./run-client.ts";

const serverCertificates = [];
const { issueServer } = ca;
ca.issueServer = async (names) => {
  const pair = await issueServer(names);
  serverCertificates.push(pair.cert);
  return pair;
};

const PROTOCOLS = {
  external: "grpc",
  kafka: "tcp",
  "metrics-api": "http",
  mysql: "tcp",
  postgresql: "tcp",
  rabbitmq: "tcp",
  redis: "tcp",
};
const targets = await Promise.all(
  Object.entries(PROTOCOLS).map(async ([type, protocol]) => {
    const target = await FIXTURES[type].targets[protocol]();
    const tlsPort = target.tlsPort ?? (await startTlsProxy(target.port, await ca.issueServer([LOOPBACK])));
    return { ...target, type, tlsPort };
  }),
);
const expected = Object.fromEntries(targets.map(({ type }) => [type, EXPECTED_VALUE]));

function buildOperations(host, tls?) {
  return Object.fromEntries(
    targets.map(({ type, buildTrigger, ...ports }) => {
      const port = `${tls ? ports.tlsPort : ports.port}`;
      const address = `${host}:${port}`;
      return [type, { type, ...buildTrigger({ address, host, port, url: `http${tls ? "s" : ""}://${address}`, tls }) }];
    }),
  );
}

describe.each(RUNTIMES)("on %s", (runtime) => {
  test("every address of a name is tried", async () => {
    const hosts = { "headless.test": ["127.0.0.2", "::1", "127.0.0.3", LOOPBACK] };
    expect(await runClient(runtime, { operations: buildOperations("headless.test"), hosts })).toEqual(expected);
  });

  // Deno accepts only an issuer as a trust anchor.
  const untrusted = Object.fromEntries(targets.map(({ type }) => [type, expect.stringContaining("unknown authority")]));
  test("the server's own certificate as ca is trusted, except on Deno", async () => {
    const tls = { ca: serverCertificates.join(""), cert: client.cert, key: client.key };
    expect(await runClient(runtime, { operations: buildOperations(LOOPBACK, tls) })).toEqual(
      runtime === "deno" ? untrusted : expected,
    );
  });
});
