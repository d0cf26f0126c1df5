import { describe, expect, test } from "bun:test";
import { openTrigger, readInFlight, readResult, SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { LOOPBACK, reservePort } from "../../harness/process/ports.ts";
import { startProxy } from "../../harness/proxy.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { startSolace } from "../../servers/fakes/solace.ts";
import { LOGIN } from "../fixtures/broker-targets.ts";

const STATE = {
  queues: {
    "eu/jobs": { count: 30, msgSpoolUsage: 2 ** 22, averageRxMsgRate: 50, txUnackedMsgCount: 4, spooledMsgCount: 100 },
  },
  clients: [
    { name: "worker-0", messageRate: 10, queuedCount: 1 },
    { name: "worker-1", messageRate: 1000, vpn: "other" },
    { name: "audit", messageRate: 1000 },
    { name: "worker-2", messageRate: 20, queuedCount: 1 },
  ],
};
const active = await startSolace(LOGIN.password, STATE);
const standby = await startSolace(LOGIN.password, { ...STATE, isStandby: true });
const closedUrl = `http://${LOOPBACK}:${await reservePort()}`;

function buildTrigger(type, metadata) {
  return { type, metadata: { solaceSempBaseURL: active.url, messageVpn: "default", ...metadata }, auth: LOGIN };
}

describe.concurrent("solace-event-queue", () => {
  const buildQueueTrigger = (metadata = {}) =>
    buildTrigger("solace-event-queue", { queueName: "eu/jobs", messageCountTarget: "10", ...metadata });

  test("the message count has a flow and an in-flight count", async () => {
    const flow = { waiting: 26, inFlight: 4, arrivedTotal: 100, completedTotal: 70 };
    expect(await readResult(buildQueueTrigger())).toMatchObject({ value: 30, flow, includesInFlight: true });
    expect(await readInFlight(buildQueueTrigger())).toEqual({ count: 4, progress: 70 });
  });

  test.each([
    [{ messageSpoolUsageTarget: "1" }, { value: 2 ** 22, target: 2 ** 20 }],
    [{ messageSpoolUsageTarget: "2" }, { value: 30, target: 10 }],
    [{ messageReceiveRateTarget: "5" }, { value: 50, target: 5 }],
  ])("with the additional target %j, the highest demand is %j", async (metadata, expected) => {
    expect(await readResult(buildQueueTrigger(metadata))).toMatchObject(expected);
  });

  test.each([
    ["49", true],
    ["50", false],
  ])("with activationMessageReceiveRateTarget %s and no rate target, active is %p", async (rate, isActive) => {
    const trigger = buildQueueTrigger({
      activationMessageCountTarget: "30",
      activationMessageSpoolUsageTarget: "4",
      activationMessageReceiveRateTarget: rate,
    });
    expect(await readResult(trigger)).toMatchObject({ activity: { active: isActive } });
  });

  test("a standby broker is skipped, and the active one is then read first", async () => {
    const ownStandby = await startSolace(LOGIN.password, { isStandby: true });
    using reader = openTrigger(
      buildQueueTrigger({ solaceSempBaseURL: `${closedUrl},${ownStandby.url},${active.url}` }),
    );
    expect([await reader.read(), await reader.read()]).toMatchObject([{ value: 30 }, { value: 30 }]);
    expect(ownStandby.requests).toHaveLength(1);
  });

  test("an unresponsive broker does not use up the read's timeout", async () => {
    const proxy = await startProxy(active.port);
    proxy.hang();
    const solaceSempBaseURL = `${proxy.route(active.url)},${active.url}`;
    using reader = openTrigger(buildQueueTrigger({ solaceSempBaseURL }), { timeoutMs: 1000 });
    expect(await reader.waitForValue(30)).toMatchObject({ ok: true });
  });

  test.each([
    ["only a standby", { solaceSempBaseURL: standby.url }, "unavailable"],
    ["a missing queue", { solaceSempBaseURL: `${standby.url},${active.url}`, queueName: "absent" }, "invalid-config"],
  ])("%s is an error", async (_, metadata, code) => {
    expect(await readResult(buildQueueTrigger(metadata))).toMatchObject({ ok: false, code });
  });
});

describe.concurrent("solace-direct-messaging", () => {
  const readClients = (metadata) =>
    readResult(buildTrigger("solace-direct-messaging", { clientNamePattern: "worker", ...metadata }));
  const target = { aggregatedClientTxMsgRateTarget: "1" };

  test.each([
    [target, 30 + 2 * 3],
    [{ aggregatedClientAverageTxMsgRateTarget: "1", queuedMessagesFactor: "10" }, 15 + 2 * 10],
    [{ aggregatedClientTxByteRateTarget: "1" }, 3000 + 2 * 3 * 2048],
    [{ aggregatedClientAverageTxByteRateTarget: "1" }, 1500 + 2 * 3 * 2048],
  ])("%j sums the VPN's clients on every page to %d", async (metadata, value) => {
    expect(await readClients(metadata)).toMatchObject({ value });
  });

  test("the empty reply of a standby is not the value", async () => {
    const readBrokers = (...urls) => readClients({ ...target, solaceSempBaseURL: urls.join() });
    expect(await readBrokers(standby.url, closedUrl, active.url)).toMatchObject({ value: 36 });
    expect(await readBrokers(standby.url, closedUrl)).toMatchObject({ ok: false, code: "connection" });
  });

  test("a pattern with XML syntax is text, and the trigger is active without clients", async () => {
    const result = await readClients({ ...target, clientNamePattern: "</name><a>&" });
    expect(result).toMatchObject({ value: 0, activity: { active: true } });
  });

  test.each([
    [`<execute-result code="fail" reason="${SECRET_CANARY}"/>`, "unavailable"],
    [`<permission-error>${SECRET_CANARY}</permission-error>`, "forbidden"],
  ])("the reply %s is the failure %s", async (reply, code) => {
    const server = await startFakeServer(() => ({ body: `<rpc-reply>${reply}</rpc-reply>` }));
    expect(await readClients({ ...target, solaceSempBaseURL: server.url })).toMatchObject({ ok: false, code });
  });
});
