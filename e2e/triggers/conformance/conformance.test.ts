import { expect, test } from "bun:test";
import { TRIGGER_TYPES } from "../../../engine/triggers/registry.ts";
import { SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { LOOPBACK } from "../../harness/process/ports.ts";
import { SCRIPT_RUNTIMES } from "../../harness/process/script-runner.ts";
import { CORE_FIXTURES } from "../fixtures/core.ts";
import { EXPECTED_VALUE } from "../fixtures/fixture.ts";
import { FIXTURES } from "../fixtures/registry.ts";
import { getMysql } from "../fixtures/servers.ts";
import { defineConformanceTests, expectReadsOnRuntime } from "./cases.ts";

await defineConformanceTests(CORE_FIXTURES);

test("the fixtures cover exactly the registered types", () => {
  expect(Object.keys(FIXTURES).sort()).toEqual(TRIGGER_TYPES.toSorted());
});

test.each(SCRIPT_RUNTIMES)("on %s, a user's first MySQL login without TLS exchanges an RSA key", async (runtime) => {
  const server = await getMysql();
  await server.runSql(`CREATE USER on_${runtime} IDENTIFIED BY '${SECRET_CANARY}'`);
  const trigger = {
    type: "mysql",
    metadata: { query: `SELECT ${EXPECTED_VALUE}`, queryValue: "1" },
    auth: { connectionString: `on_${runtime}:${SECRET_CANARY}@tcp(${LOOPBACK}:${server.port})/` },
  };
  await expectReadsOnRuntime(runtime, [["first login", trigger, { ok: true, value: EXPECTED_VALUE }]]);
});
