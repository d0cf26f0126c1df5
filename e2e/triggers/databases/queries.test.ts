// The results and errors of the types that run one query.
import { beforeAll, describe, expect, test } from "bun:test";
import { openTrigger, readOnce, readResult, SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { TEST_TIMEOUT_MS } from "../../harness/assertions/wait.ts";
import { LOOPBACK, reservePort } from "../../harness/process/ports.ts";
import { startTlsProxy } from "../../harness/proxy.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { formatFluxTable, startInfluxDb2, startInfluxDb3 } from "../../servers/fakes/influxdb.ts";
import { startArangoDb } from "../../servers/fakes/search-services.ts";
import { getCassandra, getClickHouse, getCouchDb, getSolr, LOGIN } from "../fixtures/database-targets.ts";
import { ca } from "../fixtures/servers.ts";
import { buildFailure } from "./assertions.ts";

const [cassandra, clickhouse, couchdb, solr] = await Promise.all([
  getCassandra(),
  getClickHouse(),
  getCouchDb(),
  getSolr(),
]);
const containing = (text) => expect.stringContaining(text);

describe("cassandra", () => {
  const buildTrigger = (query, metadata = {}, password = "cassandra") => ({
    type: "cassandra",
    metadata: {
      clusterIPAddress: LOOPBACK,
      port: `${cassandra.port}`,
      keyspace: "shop",
      targetQueryValue: "1",
      username: "cassandra",
      query,
      ...metadata,
    },
    auth: { password },
  });

  // Cassandra creates its default user after it opens its port.
  beforeAll(async () => {
    using reader = openTrigger(buildTrigger("SELECT (int) 1 FROM system.local"));
    await reader.waitForValue(1);
  }, TEST_TIMEOUT_MS);

  test.each([
    ["(tinyint) -3", -3],
    ["(int) 70000", 70_000],
    ["(varint) 300", 300],
    ["(decimal) 12.25", 12.25],
    ["(double) 0.5", 0.5],
    ["(float) 1.5", 1.5],
    ["(text) '7'", 7],
    ["(bigint) null", 0],
    ["cluster_name", containing("not a number")],
    ["host_id", containing("not numeric")],
    ["key, rack", containing("2 columns")],
    ["absent", containing("rejected the query")],
    ["FROM", containing("rejected the syntax")],
  ])("SELECT %s", async (selector, expected) => {
    expect(await readOnce(buildTrigger(`SELECT ${selector} FROM system.local`))).toEqual(expected);
  });

  test("no row is 0, on both protocol versions", async () => {
    const query = "SELECT gossip_generation FROM system.local WHERE key = 'absent'";
    for (const protocolVersion of ["3", "4"]) expect(await readOnce(buildTrigger(query, { protocolVersion }))).toBe(0);
  });

  test("unsafeSsl accepts a certificate that cannot be verified", async () => {
    const port = String(await startTlsProxy(cassandra.port, await ca.issueServer(["other.example.com"])));
    const readOverTls = (unsafeSsl) => {
      const trigger = buildTrigger("SELECT (int) 1 FROM system.local", { port, unsafeSsl });
      return readResult({ ...trigger, auth: { ...trigger.auth, tls: "enable" } });
    };
    expect(await readOverTls("false")).toMatchObject({ ok: false, code: "tls" });
    expect(await readOverTls("true")).toMatchObject({ ok: true, value: 1 });
  });

  test("the consistency level and the password are sent", async () => {
    const query = "SELECT COUNT(*) FROM system_traces.events";
    expect(await readOnce(buildTrigger(query, { consistency: "LOCAL_ONE" }))).toBe(0);
    expect(await readResult(buildTrigger(query, { consistency: "three" }))).toMatchObject(
      buildFailure("unavailable", "too few"),
    );
    expect(await readResult(buildTrigger(query, {}, SECRET_CANARY))).toMatchObject(
      buildFailure("unauthenticated", "rejected"),
    );
  });
});

describe.each([
  ["clickhouse", clickhouse.nativePort],
  ["http", clickhouse.httpPort],
])("clickhouse over %s://", (scheme, port) => {
  const buildTrigger = (query, { hosts = `${LOOPBACK}:${port}`, password = LOGIN.password, path = "" } = {}) => ({
    type: "clickhouse",
    metadata: { query, targetQueryValue: "1" },
    auth: { connectionString: `${scheme}://${LOGIN.username}:${password}@${hosts}${path}` },
  });

  test.each([
    ["count() FROM numbers(100000)", 100_000],
    ["toInt16(-300)", -300],
    ["toFloat32(1.5)", 1.5],
    ["5 / 2", 2.5],
    ["toDecimal64(12.25, 2)", 12.25],
    ["toNullable(4)", 4],
    ["'7'", 7],
    ["count() FROM numbers(4) GROUP BY number > 9 WITH TOTALS", 4],
    ["number FROM numbers(5) WHERE number > 9", 0],
    ["number + 6 FROM numbers(1000)", 6],
    ["nullIf(1, 1)", containing("NULL")],
    ["1, 2", containing("2 columns")],
    ["count() FROM absent", containing("no such database or table")],
    [`toInt32(throwIf(1)) + length('${SECRET_CANARY}')`, containing("failed (error 395)")],
  ])("SELECT %s", async (selector, expected) => {
    using reader = openTrigger(buildTrigger(`SELECT ${selector}`));
    expect([await readOnce(reader), await readOnce(reader)]).toEqual([expected, expected]);
  });

  test("the connection string's hosts, database and settings are used", async () => {
    const hosts = `${LOOPBACK}:${await reservePort()},${LOOPBACK}:${port}`;
    const query = "SELECT value FROM settings WHERE name = 'max_block_size'";
    expect(await readOnce(buildTrigger(query, { hosts, path: "/system?dial_timeout=1s&max_block_size=77" }))).toBe(77);
    const result = await readResult(buildTrigger("SELECT 1", { password: "wrong" }));
    expect(result).toMatchObject(buildFailure("unauthenticated", "rejected the user"));
  });
});

describe("couchdb", () => {
  const buildTrigger = (dbName, selector, auth = LOGIN) => ({
    type: "couchdb",
    metadata: { host: LOOPBACK, port: `${couchdb.port}`, dbName, query: JSON.stringify({ selector }), queryValue: "1" },
    auth,
  });

  test("it counts past CouchDB's default limit of 25", async () => {
    await couchdb.send("PUT", "/team%2Fjobs");
    await couchdb.send("POST", "/team%2Fjobs/_bulk_docs", {
      docs: Array.from({ length: 40 }, (_, size) => ({ size })),
    });
    expect(await readOnce(buildTrigger("team/jobs", { size: { $gte: 10 } }))).toBe(30);
    expect(await readOnce(buildTrigger("team/jobs", { size: 99 }, { password: LOGIN.password }))).toBe(0);
  });

  test("username is used if the server accepts it, and otherwise admin, as in KEDA", async () => {
    const trigger = buildTrigger("jobs", {}, { ...LOGIN, username: "absent" });
    using reader = openTrigger(trigger);
    const expected = { value: 4, warning: containing("the login is admin") };
    expect([await reader.read(), await reader.read()]).toMatchObject([expected, expected]);
    const { value, warning } = await readResult(buildTrigger("jobs", {}));
    expect({ value, warning }).toEqual({ value: 4, warning: undefined });
  });

  test("a rejected username is not sent again", async () => {
    const adminLogin = `Basic ${btoa(`admin:${LOGIN.password}`)}`;
    const fake = await startFakeServer(({ headers }) =>
      headers.authorization === adminLogin ? { body: { docs: [{}] } } : { status: 403 },
    );
    using reader = openTrigger(buildTrigger("jobs", {}, { ...LOGIN, connectionString: fake.url }));
    expect([await readOnce(reader), await readOnce(reader)]).toEqual([1, 1]);
    expect(fake.requests.map(({ headers }) => headers.authorization === adminLogin)).toEqual([false, true, true]);
  });

  test("a missing database, an invalid selector and a wrong password are errors", async () => {
    expect(await readResult(buildTrigger("absent", {}))).toMatchObject(buildFailure("not-found", "404"));
    expect(await readResult(buildTrigger("jobs", { a: { $typo: 1 } }))).toMatchObject(
      buildFailure("invalid-config", "400"),
    );
    expect(await readResult(buildTrigger("jobs", {}, { ...LOGIN, password: "wrong" }))).toMatchObject(
      buildFailure("unauthenticated", "401"),
    );
  });
});

describe("solr", () => {
  const readQuery = (metadata, auth = LOGIN) =>
    readResult({
      type: "solr",
      metadata: { host: solr.url, collection: "jobs", targetQueryValue: "1", ...metadata },
      auth,
    });

  test("the query may have reserved characters, and matches everything by default", async () => {
    expect(await readQuery({ query: '+state:pending && -state:"#"' })).toMatchObject({ value: 3 });
    expect(await readQuery({ query: "state:other" })).toMatchObject({ value: 0 });
    expect(await readQuery({})).toMatchObject({ value: 4 });
  });

  test("an invalid query, a missing collection and a wrong password are errors", async () => {
    expect(await readQuery({ query: "state:(" })).toMatchObject(buildFailure("invalid-config", "400"));
    expect(await readQuery({ collection: "absent" })).toMatchObject(buildFailure("not-found", "404"));
    expect(await readQuery({}, { ...LOGIN, password: "wrong" })).toMatchObject(buildFailure("unauthenticated", "401"));
  });

  test("a partial result is a lower bound", async () => {
    const body = { responseHeader: { partialResults: true }, response: { numFound: 2 } };
    const { url } = await startFakeServer(() => ({ body }));
    expect(await readQuery({ host: url })).toMatchObject({ value: 2, incomplete: containing("partial") });
  });
});

test("arangodb: only one object with a numeric value is a result", async () => {
  const results = {
    one: [{ value: 1.5 }],
    none: [],
    many: Array(5).fill({ value: 1 }),
    other: [{ count: 1 }],
    bare: [null],
  };
  const { port } = await startArangoDb(SECRET_CANARY, results);
  const metadata = { endpoints: `tcp://${LOOPBACK}:${port}`, dbName: "shop", queryValue: "1", authModes: "bearer" };
  const readQuery = (query) =>
    readOnce({ type: "arangodb", metadata: { ...metadata, query }, auth: { bearerToken: SECRET_CANARY } });
  const expected = [1.5, ...["no result", "several results", "no number", "no number", "400"].map(containing)];
  expect(await Promise.all([...Object.keys(results), "invalid"].map(readQuery))).toEqual(expected);
});

describe("influxdb", () => {
  const readQuery = (port, metadata, authToken = SECRET_CANARY) =>
    readOnce({
      type: "influxdb",
      metadata: { serverURL: `http://${LOOPBACK}:${port}`, thresholdValue: "1", ...metadata },
      auth: { authToken },
    });

  test.each([
    ["the first row", formatFluxTable("double", 1.5, 2), 1.5],
    ["a table after an empty one", formatFluxTable("long") + formatFluxTable("long", 4), 4],
    ["no table", "\r\n", containing("has no data")],
    ["text", formatFluxTable("string", SECRET_CANARY), containing("no number")],
    ["null", formatFluxTable("long", ""), containing("no number")],
    [
      "an error table",
      `#datatype,string,string\r\n,error,reference\r\n,${SECRET_CANARY},897\r\n`,
      containing("failed"),
    ],
  ])("version 2 with %s", async (_, query, expected) => {
    const { port } = await startInfluxDb2(SECRET_CANARY, { query });
    expect(await readQuery(port, { organizationName: "shop", query: "query" })).toEqual(expected);
  });

  test("version 3 uses the last row of metricKey", async () => {
    const port = await startInfluxDb3(SECRET_CANARY, {
      "sql: rows": { host: ["a", "b", SECRET_CANARY], size: BigInt64Array.of(1n, 2n, 9n) },
      "influxql: empty": "empty",
    });
    const metadata = { influxVersion: "3", database: "shop", metricKey: "size", queryType: "FlightSQL", query: "rows" };
    expect(await readQuery(port, metadata)).toBe(9);
    expect(await readQuery(port, { ...metadata, queryType: "influxql", query: "empty" })).toBe(0);
    for (const metricKey of ["host", "absent"])
      expect(await readQuery(port, { ...metadata, metricKey })).toContain("no number");
    expect(await readQuery(port, { ...metadata, query: "invalid" })).toContain("INVALID_ARGUMENT");
    expect(await readQuery(port, metadata, "wrong")).toContain("UNAUTHENTICATED");
  });
});
