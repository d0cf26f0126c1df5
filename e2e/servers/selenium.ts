import { waitUntil } from "../harness/assertions/wait.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";
import { createJsonClient } from "./json-client.ts";
import { getJavaCommand } from "./maven.ts";

export interface SeleniumHub {
  port: number;
  /** Resolves when the requests are in the queue, where they stay because the hub has no node. */
  enqueueRequests(requests: object[]): Promise<void>;
}

export async function startSeleniumHub(username: string, password: string): Promise<SeleniumHub> {
  const java = await getJavaCommand("selenium", ["org.seleniumhq.selenium:selenium-grid:4.35.0"]);
  const port = await reservePort();
  const flags = { host: LOOPBACK, port, username, password, "session-request-timeout": 3600, tracing: false };
  const events = { "events-implementation": "org.openqa.selenium.events.local.GuavaEventBus" };
  const args = Object.entries({ ...flags, ...events }).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const server = startProcess("selenium", [...java, "org.openqa.selenium.grid.Main", "hub", ...args]);
  const client = createJsonClient(port, { authorization: `Basic ${btoa(`${username}:${password}`)}` });
  async function getQueueSize(): Promise<number> {
    const response = await client.send("POST", "/graphql", { query: "{ grid { sessionQueueSize } }" });
    return (response as { data: { grid: { sessionQueueSize: number } } }).data.grid.sessionQueueSize;
  }
  await server.waitForReady(async () => (await getQueueSize()) === 0, 600_000);
  return {
    port,
    async enqueueRequests(requests) {
      const expectedSize = (await getQueueSize()) + requests.length;
      for (const alwaysMatch of requests)
        client.send("POST", "/session", { capabilities: { alwaysMatch } }).catch(() => {});
      await waitUntil(async () => (await getQueueSize()) === expectedSize, { timeout: 120_000 });
    },
  };
}
