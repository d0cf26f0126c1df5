import { expect, test } from "bun:test";
import { ReconnectingConnection } from "./reconnecting-connection.ts";

const neverAborted = new AbortController().signal;

function createConnection(gate = async () => {}) {
  const connections = [];
  const connection = new ReconnectingConnection(async () => {
    const connection = {
      open: true,
      isOpen: () => connection.open,
      close: () => Object.assign(connection, { open: false }),
    };
    connections.push(connection);
    await gate();
    return connection;
  });
  return {
    connections,
    reconnecting: connection,
    use: (signal = neverAborted) => connection.use(signal, async (connection) => connections.indexOf(connection)),
  };
}

test("callers share a connection until it is lost", async () => {
  const { connections, use } = createConnection();
  expect(await Promise.all([use(), use()])).toEqual([0, 0]);
  connections[0].close();
  expect(await use()).toBe(1);
});

test("a failure to connect is not cached", async () => {
  const failures = [new Error("down")];
  const { use } = createConnection(async () => {
    if (failures.length > 0) throw failures.pop();
  });
  await expect(use()).rejects.toThrow("down");
  expect(await use()).toBe(1);
});

test.each(["closing", "an abort"])("a connection that arrives after %s is closed", async (event) => {
  const [gate, caller] = [Promise.withResolvers(), new AbortController()];
  const { connections, reconnecting, use } = createConnection(() => gate.promise);
  const pending = use(caller.signal);
  if (event === "closing") reconnecting.close();
  else caller.abort();
  gate.resolve();
  await pending;
  expect(connections[0].open).toBe(false);
});

test("a closed connection does not reconnect", async () => {
  const { connections, reconnecting, use } = createConnection();
  reconnecting.close();
  await expect(use()).rejects.toThrow("closed");
  expect(connections).toEqual([]);
});

test.each([
  [Number.POSITIVE_INFINITY, true],
  [0, false],
])("after an abort with lastResponseAt %d, isOpen is %p", async (lastResponseAt, expected) => {
  const { connections, reconnecting } = createConnection();
  const caller = new AbortController();
  await reconnecting.use(caller.signal, async (connection) => {
    connection.lastResponseAt = lastResponseAt;
    caller.abort();
  });
  expect(connections[0].isOpen()).toBe(expected);
});
