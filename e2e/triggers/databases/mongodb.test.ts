import { expect, test } from "bun:test";
import { openTrigger, readOnce, readResult } from "../../harness/assertions/trigger-reader.ts";
import { electPrimary, startMongoReplicaSet } from "../../servers/mongodb.ts";
import { getMongoDb, LOGIN } from "../fixtures/database-targets.ts";
import { ca, client } from "../fixtures/servers.ts";
import { buildFailure } from "./assertions.ts";

const [server, members] = await Promise.all([getMongoDb(), startMongoReplicaSet()]);
const loginUrl = `mongodb://${LOGIN.username}:${LOGIN.password}@${server.address}/shop`;

const buildTrigger = (connectionString, metadata = {}, auth = {}) => ({
  type: "mongodb",
  metadata: { dbName: "shop", collection: "jobs", query: '{"state": "pending"}', queryValue: "1", ...metadata },
  auth: { connectionString, ...auth },
});

test("the filter is Extended JSON, and no match is 0", async () => {
  const documents = [1, 2, 3].map((day) => ({ at: new Date(`2025-01-0${day}`), name: `job${day}` }));
  await server.runCommand("shop", { insert: "dated", documents });
  const countMatches = (query) => readOnce(buildTrigger(loginUrl, { collection: "dated", query }));
  expect(await countMatches('{"at": {"$gt": {"$date": {"$numberLong": "1735689600000"}}}}')).toBe(2);
  expect(await countMatches('{"name": {"$regex": "^JOB[12]", "$options": "i"}}')).toBe(2);
  expect(await countMatches('{"name": {"$regex": "3$"}}')).toBe(1);
  expect(await countMatches('{"name": "other"}')).toBe(0);
  expect(await countMatches('{"name": {"$typo": 1}}')).toContain("rejected the filter");
  expect(await countMatches('{"_id": {"$oid": "short"}}')).toContain("not valid Extended JSON");
});

test.each(["SCRAM-SHA-1", "SCRAM-SHA-256"])("%s is negotiated, with reserved characters in the login", async (name) => {
  const [user, password] = [`${name},a=b`, "CANARY p@ss/w:rd?"];
  const roles = [{ role: "read", db: "shop" }];
  await server.runCommand("admin", { createUser: user, pwd: password, roles, mechanisms: [name] });
  const login = [user, password].map(encodeURIComponent).join(":");
  expect(await readOnce(buildTrigger(`mongodb://${login}@${server.address}/shop?authSource=admin`))).toBe(3);
});

test("a client certificate logs in with MONGODB-X509", async () => {
  await server.runCommand("$external", { createUser: "CN=by_cert", roles: [{ role: "read", db: "shop" }] });
  const auth = { tls: "enable", ca: ca.cert, cert: client.cert, key: client.key };
  expect(await readOnce(buildTrigger(`mongodb://${server.address}/?authMechanism=MONGODB-X509`, {}, auth))).toBe(3);
});

test("tls in the connection string verifies the server, unless tlsInsecure is set", async () => {
  expect(await readResult(buildTrigger(`${loginUrl}?tls=true`))).toMatchObject(
    buildFailure("tls", "unknown authority"),
  );
  expect(await readOnce(buildTrigger(`${loginUrl}?tls=true&tlsInsecure=true`))).toBe(3);
});

test("a wrong password and a missing permission are errors", async () => {
  const wrongUrl = loginUrl.replace("@", "2@");
  expect(await readResult(buildTrigger(wrongUrl))).toMatchObject(buildFailure("unauthenticated", "rejected the login"));
  expect(await readResult(buildTrigger(loginUrl, { dbName: "other" }))).toMatchObject(
    buildFailure("forbidden", "denied"),
  );
});

test("reads follow the primary of a replica set, and fail without one", async () => {
  const [first, second, passive] = members;
  const insertJob = (member) =>
    member.runCommand("shop", { insert: "jobs", documents: [{ state: "pending" }], writeConcern: { w: 3 } });
  await insertJob(first);
  const seedUrl = `mongodb://${passive.address}/?replicaSet=main`;
  using reader = openTrigger(buildTrigger(seedUrl));
  expect(await readOnce(reader)).toBe(1);
  expect(await readOnce(buildTrigger(seedUrl.replace("main", "other")))).toContain("no reachable member");

  await electPrimary(second);
  await insertJob(second);
  await first.process.kill();
  await reader.waitForValue(2);
  const listUrl = `mongodb://${first.address},${passive.address}/`;
  expect(await readOnce(buildTrigger(listUrl))).toBe(2);

  await second.process.kill();
  expect(await reader.read()).toMatchObject({ ok: false });
  expect(await readResult(buildTrigger(seedUrl))).toMatchObject(buildFailure("unavailable", "readPreference primary"));
  for (const option of ["readPreference=primaryPreferred", "readPreference=secondary", "directConnection=true"])
    expect(await readOnce(buildTrigger(`${seedUrl}&${option}`))).toBe(2);
  await passive.process.kill();
});
