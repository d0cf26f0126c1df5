import { LOOPBACK } from "../harness/process/ports.ts";

export interface JsonServer {
  port: number;
  url: string;
  /** Returns the parsed response. Throws unless its status is 2xx. */
  send(method: string, path: string, body?: object): Promise<unknown>;
}

export function createJsonClient(port: number, headers: Record<string, string> = {}): JsonServer {
  const url = `http://${LOOPBACK}:${port}`;
  return {
    port,
    url,
    async send(method, path, body) {
      const request = {
        method,
        headers: { ...headers, "content-type": "application/json; charset=utf-8" },
        body: JSON.stringify(body),
      };
      // Bun aborts a request after five minutes by default, and Selenium then removes it from its queue.
      const response = await fetch(`${url}${path}`, { ...request, timeout: false } as RequestInit);
      if (!response.ok) throw new Error(`${method} ${path} returned ${response.status}: ${await response.text()}`);
      return response.json();
    },
  };
}
