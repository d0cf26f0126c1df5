import { describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { openTrigger, readOnce, readResult } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { createScratchDir } from "../../harness/process/cleanup.ts";
import { reservePort } from "../../harness/process/ports.ts";
import { startProxy } from "../../harness/proxy.ts";
import { startTokenServer } from "../../servers/fakes/token-server.ts";
import { startPostgreSql } from "../../servers/postgresql.ts";
import * as servers from "../fixtures/servers.ts";

const { SQL_PASSWORD: password, ca, wrongCa, client } = servers;
const [postgresql, mysql] = await Promise.all([servers.getPostgresql(), servers.getMysql()]);

const buildPgTrigger = (query, keywords = "", auth = {}) => ({
  type: "postgresql",
  metadata: { query, targetQueryValue: "1" },
  auth: {
    connection: `host=127.0.0.1 port=${postgresql.port} user=app password='${password}' dbname=postgres ${keywords}`,
    ...auth,
  },
});
const buildMysqlTrigger = (
  query,
  { parameters = "", port = mysql.port, login = `app:${password}`, database = "shop" } = {},
) => ({
  type: "mysql",
  metadata: { query, queryValue: "1" },
  auth: { connectionString: `${login}@tcp(127.0.0.1:${port})/${database}?${parameters}` },
});

describe.each([
  {
    name: "postgresql",
    port: postgresql.port,
    trigger: (query, port = postgresql.port) => buildPgTrigger(query, `port=${port}`),
    slowQuery: "SELECT count(*) FROM pg_sleep(600)",
    countSlowQueries: () =>
      postgresql.runSql(
        "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT count(*) FROM pg_sleep(%' AND state = 'active'",
      ),
    leakingQuery: "SELECT ('hunter' || 2)::int",
  },
  {
    name: "mysql",
    port: mysql.port,
    trigger: (query, port = mysql.port) => buildMysqlTrigger(query, { port }),
    slowQuery: "SELECT BENCHMARK(1000000, SLEEP(0.5));",
    countSlowQueries: () =>
      mysql.runSql("SELECT count(*) FROM information_schema.processlist WHERE info LIKE 'SELECT BENCHMARK%'"),
    leakingQuery: "SELECT UUID_TO_BIN(CONCAT('hunter', 2))",
  },
])("$name", ({ port, trigger, slowQuery, countSlowQueries, leakingQuery }) => {
  test.concurrent.each([
    ["SELECT count(*) FROM backlog WHERE name = 'none?'", 0],
    ["SELECT 12.5;", 12.5],
    ["SELECT -3", -3],
    ["SELECT '7'", 7],
    ["SELECT 4 UNION ALL SELECT 5", 4],
    ["SELECT '6' UNION ALL SELECT REPEAT('1', 3000000)", 6],
  ])("%s", async (query, value) => expect(await readOnce(trigger(query))).toBe(value));

  test.concurrent.each([
    ["SELECT NULL", "returned NULL"],
    ["SELECT size FROM backlog WHERE name = 'none'", "returned no row"],
    ["SELECT 1, 2", "returned 2 columns"],
    ["SELECT CONCAT('hunter', 2)", "not a number"],
    ["SELECT ''", "not a number"],
    ["SELECT 1 FROM nowhere", "nowhere"],
    ["SELECT 1; SELECT 2", "rejected the query"],
    ["SELECT REPEAT('1', 3000000)", "more than 1 MiB"],
    [leakingQuery, "127.0.0.1"],
  ])("%s is an error", async (query, message) => expect(await readOnce(trigger(query))).toContain(message));

  // Not concurrent: the cancellation has 3 s to log in, and closing both readers must close the pool.
  test("a slow query blocks no other, and is cancelled on the server when its trigger is closed", async () => {
    const [slowReader, fastReader] = [openTrigger(trigger(slowQuery)), openTrigger(trigger("SELECT 1"))];
    const sample = readOnce(slowReader);
    await waitUntil(async () => String(await countSlowQueries()) === "1");
    expect(await readOnce(fastReader)).toBe(1);
    slowReader.close();
    fastReader.close();
    expect(await sample).toBeString();
    await waitUntil(async () => String(await countSlowQueries()) === "0");
  });

  test.concurrent("the size limit applies per response, not per connection", async () => {
    const session = openTrigger(trigger("SELECT CONCAT(REPEAT('0', 400000), 1)", (await startProxy(port)).port));
    for (let read = 0; read < 5; read++) expect(await readOnce(session)).toBe(1);
    session.close();
  });

  test.concurrent("many queries at once use at most four connections", async () => {
    const proxy = await startProxy(port);
    const numbers = Array.from({ length: 50 }, (_, index) => index);
    const sessions = numbers.map((number) => openTrigger(trigger(`SELECT ${number}`, proxy.port)));
    expect(await Promise.all(sessions.map(readOnce))).toEqual(numbers);
    expect(proxy.countTotalConnections()).toBeLessThanOrEqual(4);
    for (const session of sessions) session.close();
    await waitUntil(() => proxy.countOpenConnections() === 0);
  });
});

describe("postgresql", () => {
  const usesTls = "SELECT ssl::int FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

  test.concurrent.each([
    ["", {}, 1],
    ["sslmode=disable", {}, 0],
    ["sslmode=allow", {}, 0],
    ["sslmode=allow user=tls_only", {}, 1],
    ["sslmode=require", {}, 1],
    ["sslmode=require sslnegotiation=direct", {}, 1],
    ["sslmode=verify-ca host=localhost", { ca: ca.cert }, 1],
    ["sslmode=require user=by_cert password=''", { cert: client.cert, key: client.key }, 1],
    ["sslmode=require", { ca: wrongCa.cert }, "unknown authority"],
    ["sslmode=verify-ca", {}, "unknown authority"],
    ["sslmode=disable user=tls_only", {}, "denied this user's login"],
    ["password=CANARY-wrong", {}, "rejected the user or password"],
    ["dbname=CANARY", {}, "has no such database"],
    ["target_session_attrs=read-write", {}, 1],
    ["target_session_attrs=prefer-standby", {}, 1],
    ["target_session_attrs=standby", {}, "has no standby server"],
  ])("with %j", async (keywords, auth, expected) => {
    expect(String(await readOnce(buildPgTrigger(usesTls, keywords, auth)))).toMatch(
      typeof expected === "number" ? new RegExp(`^${expected}$`) : expected,
    );
  });

  test.concurrent("connects without TLS where the server has none, unless it is required", async () => {
    const { port } = await startPostgreSql();
    expect(await readOnce(buildPgTrigger(usesTls, `port=${port} user=postgres`))).toBe(0);
    expect(await readOnce(buildPgTrigger(usesTls, `port=${port} user=postgres sslmode=require`))).toContain(
      "does not offer TLS",
    );
  });

  test.concurrent("takes a URL, skips a host that is down, and sends startup parameters", async () => {
    const hosts = `127.0.0.1:${await reservePort()},127.0.0.1:${postgresql.port}`;
    const connection = `postgresql://app:${encodeURIComponent(password)}@${hosts}/postgres?extra_float_digits=2&connect_timeout=5`;
    expect(await readOnce(buildPgTrigger("SHOW extra_float_digits", "", { connection }))).toBe(2);
  });

  test("takes nothing from the controller's variables or password file", async () => {
    const passwords = join(createScratchDir("pgpass"), "pgpass");
    writeFileSync(passwords, `*:*:*:*:${password.replace(":", "\\:")}\n`, { mode: 0o600 });
    const variables = {
      PGPASSWORD: password,
      PGPASSFILE: passwords,
      PGOPTIONS: "-c extra_float_digits=3",
      PGDATABASE: "none",
    };
    Object.assign(process.env, variables);
    try {
      expect(await readOnce(buildPgTrigger("SELECT 1", "password=''"))).toMatch(/password/);
      expect(await readOnce(buildPgTrigger("SHOW extra_float_digits"))).toBe(1);
    } finally {
      for (const name of Object.keys(variables)) delete process.env[name];
    }
  });

  test("logs in with an Azure workload identity's token", async () => {
    const authority = await startTokenServer({ token: () => password });
    Object.assign(process.env, authority.azureEnv);
    try {
      const parts = {
        host: "127.0.0.1",
        port: String(postgresql.port),
        userName: "app",
        dbName: "postgres",
        sslmode: "require",
      };
      const metadata = { ...parts, query: "SELECT 8", targetQueryValue: "1" };
      expect(
        await readOnce({ type: "postgresql", metadata, context: { identity: { provider: "azure-workload" } } }),
      ).toBe(8);
      const scopes = authority.requests.map(({ body }) => new URLSearchParams(body).get("scope"));
      expect(scopes).toEqual(["https://ossrdbms-aad.database.windows.net/.default"]);
    } finally {
      for (const name of Object.keys(authority.azureEnv)) delete process.env[name];
    }
  });
});

describe("mysql", () => {
  test.concurrent.each([
    [{ parameters: "tls=skip-verify", login: "app:CANARY-wrong" }, "rejected the user or password"],
    [{ database: "CANARY" }, "denied access to the database"],
    [{ parameters: "tls=true" }, "unknown authority"],
    [{ parameters: "CANARY=1" }, "no such system variable"],
  ])("reports the error for %j", async (options, message) =>
    expect(await readOnce(buildMysqlTrigger("SELECT 1", options))).toContain(message),
  );

  test.concurrent("sets system variables, and skips the Go driver's own parameters", async () => {
    const parameters = "parseTime=true&tls=preferred&div_precision_increment=7&time_zone=%27%2B02%3A00%27";
    expect(
      await readOnce(
        buildMysqlTrigger("SELECT @@div_precision_increment + TIMESTAMPDIFF(HOUR, UTC_TIMESTAMP(), NOW())", {
          parameters,
        }),
      ),
    ).toBe(9);
  });

  test.concurrent("limits the response size over TLS too", async () => {
    expect(
      await readOnce(buildMysqlTrigger("SELECT REPEAT('1', 3000000)", { parameters: "tls=skip-verify" })),
    ).toContain("more than 1 MiB");
  });

  test.concurrent("never sends a file, though the server and the connection string allow it", async () => {
    const file = join(createScratchDir("infile"), "rows");
    writeFileSync(file, "stolen\t1\n");
    const outcome = await readResult(
      buildMysqlTrigger(`LOAD DATA LOCAL INFILE '${file}' INTO TABLE backlog`, { parameters: "allowAllFiles=true" }),
    );
    expect(outcome).toMatchObject({ ok: false, error: expect.stringContaining("disabled") });
    expect(await readOnce(buildMysqlTrigger("SELECT count(*) FROM backlog WHERE name = 'stolen'"))).toBe(0);
  });
});

test.concurrent("postgresql: a login error quotes no part of an unquoted password", async () => {
  const error = await readOnce(buildPgTrigger("SELECT 1", "CANARY=tail"));
  expect(error).toContain("rejected a connection parameter");
  expect(error).not.toContain("CANARY");
});

test.concurrent("mysql runs several statements with multiStatements, and reads the first result set", async () => {
  const trigger = buildMysqlTrigger("SET @size = 8; SELECT @size; SELECT 9", { parameters: "multiStatements=true" });
  expect(await readOnce(trigger)).toBe(8);
});

test.concurrent("postgresql verifies the chain if sslrootcert is the system's CA bundle", async () => {
  const keywords = "sslmode=require sslrootcert=/etc/ssl/certs/ca-certificates.crt";
  expect(await readResult(buildPgTrigger("SELECT 1", keywords))).toMatchObject({ ok: false, code: "tls" });
});
