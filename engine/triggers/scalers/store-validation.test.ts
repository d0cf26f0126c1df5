// The validation and connection strings of the database and runner types.
import { expect, test } from "bun:test";
import { parseTrigger } from "../parse.ts";
import { findTrigger } from "../registry.ts";
import { parseDsn } from "./clickhouse/dsn.ts";
import { parseConnectionString as parseMongoUrl } from "./mongodb/connection-string.ts";
import { resolveSrvSettings } from "./mongodb/srv.ts";
import { parseConnectionString as parseSqlServerString } from "./mssql/connection-string.ts";
import { parseCloudId } from "./search/parameters.ts";

const owner: any = { kind: "ScaledObject", namespace: "shop", maxReplicas: 100 };

function parseExample(type, metadata, auth = {}) {
  const definition = findTrigger(type);
  const trigger = { type, metadata: { ...definition.example.metadata, ...metadata } };
  return parseTrigger(definition, trigger, owner, { auth: { ...definition.example.auth, ...auth }, env: {} });
}

test.each([
  ["kubernetes-resource", { resourceName: "../other/load" }, {}, "error", "same namespace"],
  ["kubernetes-resource", { format: "json" }, {}, "error", "needs valueLocation"],
  ["mongodb", { query: "{state: 1}" }, {}, "error", "a JSON object"],
  ["mongodb", {}, { connectionString: "mongodb://db/?tlsCAFile=/ca.pem" }, "unsupported", "names a file"],
  ["mongodb", {}, { connectionString: "mongodb://db/?authMechanism=MONGODB-AWS" }, "unsupported", "authMechanism"],
  ["mssql", {}, { connectionString: "server=db;certificate=/ca.pem" }, "unsupported", "names a file"],
  ["mssql", {}, { connectionString: "server=db;encrypt=maybe" }, "error", "encrypt"],
  ["github-runner", { applicationID: "1" }, {}, "error", "needs installationID and appKey"],
  ["github-runner", {}, { personalAccessToken: "" }, "error", "personalAccessToken or appKey"],
  ["azure-pipelines", { poolName: "" }, {}, "error", "poolName or poolID"],
  ["azure-pipelines", { parent: "template", jobsToFetch: "5" }, {}, "warning", "jobsToFetch is ignored"],
  ["forgejo-runner", { repo: "app" }, {}, "warning", "repo is ignored without owner"],
  ["elasticsearch", { searchTemplateName: "jobs" }, {}, "error", "not both"],
  ["opensearch", { enableTLS: "true" }, { username: "", password: "" }, "error", "needs clientCert"],
  ["influxdb", { influxVersion: "3", database: "shop" }, {}, "error", "needs metricKey"],
  ["cassandra", { consistency: "most" }, {}, "error", "one of any"],
])("%s with %j and credentials %j: %s", (type, metadata, auth, severity, text) => {
  expect(parseExample(type, metadata, auth).problems).toMatchObject([
    { severity, message: expect.stringContaining(text) },
  ]);
});

test("github-runner is active from its target, as in KEDA", () => {
  expect(parseExample("github-runner", { targetWorkflowQueueLength: "3" }).metric).toMatchObject({
    target: 3,
    activation: 2,
  });
});

test("github-runner treats App IDs of 0 as unset, as KEDA does", () => {
  expect(parseExample("github-runner", { applicationID: "0", installationID: "0" }).problems).toEqual([]);
});

test("influxdb names the replacement for authToken in metadata", () => {
  const deprecations = findTrigger("influxdb").getDeprecations({ type: "influxdb", metadata: { authToken: "token" } });
  expect(deprecations).toEqual([{ key: "authToken", message: expect.stringContaining("authTokenFromEnv") }]);
});

test.each([
  [
    "sqlserver://app:p%3Bw@db:1444?database=shop&Encrypt=true",
    { host: "db", port: 1444, database: "shop", encrypt: "mandatory" },
  ],
  ["sqlserver://app:p%3Bw@db/main", { host: "db", port: undefined, instanceName: "main" }],
  ['Data Source=tcp:db,1444; UID=app; PWD="p;w"; Initial Catalog=shop;', { host: "db", port: 1444, database: "shop" }],
  ["odbc:server=db\\main;user id=app;password={p;w};port=1444", { host: "db", port: 1444, instanceName: "main" }],
])("the SQL Server connection string %s", (input, expected) => {
  expect(parseSqlServerString(input)).toMatchObject({ user: "app", password: "p;w", ...expected });
});

test("a ClickHouse DSN separates client options from server settings", () => {
  expect(parseDsn("clickhouse://a:9440,b/shop?secure&username=app&dial_timeout=1s&final=1")).toMatchObject({
    addresses: [
      { host: "a", port: 9440 },
      { host: "b", port: 9000 },
    ],
    isSecure: true,
    username: "app",
    querySettings: { final: "1" },
  });
  expect(() => parseDsn("clickhouse://a?final%3D1%2Cb=1")).toThrow();
});

test("an Elastic Cloud ID gives the cluster's URL", () => {
  expect(parseCloudId(`shop:${btoa("cloud.example.com:9243$search$kibana")}`).href).toBe(
    "https://search.cloud.example.com:9243/",
  );
  expect(parseCloudId("shop:invalid")).toBeUndefined();
});

test("mongodb+srv uses only servers in its own domain, and TXT options that the URL does not set", async () => {
  const resolver: any = {
    resolveSrv: async (name) =>
      name === "_mongodb._tcp.main.db.example.com"
        ? ["a.db.example.com.", "b.example.org"].map((target) => ({ name: target, port: 1 }))
        : [],
    resolveTxt: async () => [["authSource=admin&replica", "Set=main&tls=false"]],
  };
  const { seeds, options } = await resolveSrvSettings(
    parseMongoUrl("mongodb+srv://main.db.example.com/?authSource=shop"),
    resolver,
  );
  expect({ seeds, options }).toEqual({
    seeds: [{ host: "a.db.example.com", port: 1 }],
    options: { authsource: "shop", replicaset: "main" },
  });
  await expect(resolveSrvSettings(parseMongoUrl("mongodb+srv://other.example.com"), resolver)).rejects.toMatchObject({
    code: "dns",
  });
});
