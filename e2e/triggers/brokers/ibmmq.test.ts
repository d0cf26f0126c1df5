import { expect, test } from "bun:test";
import { readResult, SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { MQSC_PATH, startIbmMq } from "../../servers/fakes/ibmmq.ts";
import { LOGIN } from "../fixtures/broker-targets.ts";

const { url } = await startIbmMq(LOGIN.password, { "DEV.A": 1, "DEV.B": 6, EMPTY: 0 });
const readQueues = (metadata, auth = {}) =>
  readResult({ type: "ibmmq", metadata: { host: url + MQSC_PATH, ...metadata }, auth: { ...LOGIN, ...auth } });

test.each([
  [{ queueName: "DEV.A, DEV.B" }, 6],
  [{ queueNames: "DEV.A,DEV.B", operation: "sum" }, 7],
  [{ queueName: "DEV.A,EMPTY", operation: "avg" }, 0.5],
  [{ queueName: "DEV.*", operation: "sum" }, 7],
])("%j is %d", async (metadata, value) => {
  expect(await readQueues(metadata)).toMatchObject({ value, includesInFlight: false });
});

test.each([
  [{ queueName: "DEV.A,ABSENT" }, {}, "not-found"],
  [{ queueName: 'DEV.A", "name": "DEV.B' }, {}, "not-found"],
  [{ queueName: "PRIVATE" }, {}, "forbidden"],
  [{ queueName: "DEV.A" }, { password: SECRET_CANARY }, "unauthenticated"],
])("%j with credentials %j is the failure %s", async (metadata, auth, code) => {
  expect(await readQueues(metadata, auth)).toMatchObject({ ok: false, code });
});
