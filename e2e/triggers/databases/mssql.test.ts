import { expect, test } from "bun:test";
import { readOnce, readResult, SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { LOOPBACK } from "../../harness/process/ports.ts";
import { startTlsProxy } from "../../harness/proxy.ts";
import { startSqlServer } from "../../servers/fakes/sql-server.ts";
import { startTokenServer } from "../../servers/fakes/token-server.ts";
import { LOGIN } from "../fixtures/database-targets.ts";
import { ca } from "../fixtures/servers.ts";
import { buildFailure } from "./assertions.ts";

const results = {
  one: [[2.5]],
  none: [],
  null: [[null]],
  wide: [[1, 2]],
  syntax: { number: 102, message: "Incorrect syntax near 'FORM'." },
  conversion: { number: 245, message: `Conversion failed for '${SECRET_CANARY}'.` },
};
const tls = await ca.issueServer([LOOPBACK]);
const checkLogin = ({ user, password, database }) =>
  user === LOGIN.username && password === LOGIN.password && database === "shop";
const [plainPort, tlsPort] = await Promise.all([
  startSqlServer({ checkLogin, results }),
  startSqlServer({ checkLogin, results, tls }),
]);

const buildTrigger = (port, query = "one", auth = {}) => ({
  type: "mssql",
  metadata: { host: LOOPBACK, port: String(port), database: "shop", query, targetValue: "1" },
  auth: { ...LOGIN, ...auth },
});

test.each([
  ["one", 2.5],
  ["none", 0],
  ["null", "the query returned NULL"],
  ["wide", "the query returned 2 columns"],
  ["UPDATE jobs SET done = 1", "the query returned no row"],
  ["syntax", expect.stringContaining("Incorrect syntax near 'FORM'")],
  ["conversion", expect.stringContaining("returned error 245")],
])("the result of %s", async (query, expected) => {
  expect(await readOnce(buildTrigger(plainPort, query))).toEqual(expected);
});

test("a wrong password is an error", async () => {
  const result = await readResult(buildTrigger(plainPort, "one", { password: `${SECRET_CANARY}2` }));
  expect(result).toMatchObject(buildFailure("unauthenticated", "rejected the login"));
});

test.each([
  ["", "TLS", 2.5],
  ["", "no TLS", 2.5],
  ["encrypt=true", "no TLS", expect.stringContaining("does not accept the encryption setting")],
  ["encrypt=true", "TLS", expect.stringContaining("unknown authority")],
  ["encrypt=true;TrustServerCertificate=true", "TLS", 2.5],
  ["encrypt=disable", "TLS", expect.stringContaining("does not accept the encryption setting")],
])("options %j against a server with %s", async (options, server, expected) => {
  const port = server === "TLS" ? tlsPort : plainPort;
  const connectionString = `Server=tcp:${LOOPBACK},${port};User ID=scaler;Password=${LOGIN.password};Database=shop;${options}`;
  expect(await readOnce(buildTrigger(port, "one", { connectionString }))).toEqual(expected);
});

test("encrypt=strict starts TLS before the first TDS message", async () => {
  const port = await startTlsProxy(plainPort, { ...tls, ALPNProtocols: ["tds/8.0"] });
  const connectionString = `sqlserver://scaler:${LOGIN.password}@${LOOPBACK}:${port}?database=shop&encrypt=strict`;
  expect(await readOnce(buildTrigger(port, "one", { connectionString }))).toContain("unknown authority");
  expect(await readOnce(buildTrigger(port, "one", { connectionString, ca: ca.cert }))).toBe(2.5);
});

test("an Entra ID token follows the gateway's redirect, and is sent only to a verified server unless unsafeSsl is set", async () => {
  const tokens = await startTokenServer({ token: (form) => `${SECRET_CANARY} ${form.get("scope")}` });
  Object.assign(process.env, tokens.azureEnv);
  const logins = [];
  const startServer = (outcome, certificate) =>
    startSqlServer({ tls: certificate, results, checkLogin: (login) => logins.push(login) && outcome });
  const gatewayPort = await startServer(await startServer(true, tls), tls);
  const readWithIdentity = (port, auth, unsafeSsl = "false") => {
    const { type, metadata } = buildTrigger(port);
    return readResult(
      { type, metadata: { ...metadata, unsafeSsl }, auth },
      { identity: { provider: "azure-workload" } },
    );
  };

  expect(await readWithIdentity(gatewayPort, {})).toMatchObject(buildFailure("tls", "unknown authority"));
  expect(await readWithIdentity(await startServer(true), {})).toMatchObject(buildFailure("tls", "encryption"));
  expect(await readWithIdentity(await startServer(true), {}, "true")).toMatchObject(buildFailure("tls", "encryption"));
  expect(logins).toEqual([]);
  expect(await readWithIdentity(gatewayPort, { ca: ca.cert })).toMatchObject({ ok: true, value: 2.5 });
  expect(await readWithIdentity(gatewayPort, {}, "true")).toMatchObject({ ok: true, value: 2.5 });
  const token = `${SECRET_CANARY} https://database.windows.net/.default`;
  expect(logins).toMatchObject(Array(4).fill({ token, isEncrypted: true }));
});
