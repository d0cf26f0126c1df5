import { sendOnce } from "./http.ts";

const TIMEOUT_MS = 10_000;

/**
 * A `fetch` for a cloud SDK's token requests, with the proxy rules and trust store of every other request. The
 * addresses come from the controller's own settings, and may be those of a metadata service.
 */
export async function fetchAsController(input: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const request = new Request(input as string, { method: init.method, headers: init.headers, body: init.body });
  const method = request.method as "GET" | "POST";
  const body = method === "GET" ? undefined : await request.text();
  const signal = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(init.signal ? [init.signal] : [])]);
  const response = await sendOnce(
    { url: new URL(request.url), method, headers: Object.fromEntries(request.headers), body, hasSecretBody: true },
    { allowLinkLocal: true },
    signal,
  );
  const headers = Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]);
  return new Response(response.body || null, { status: response.status, headers });
}
