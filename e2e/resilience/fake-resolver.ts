// Preloaded into a controller in place of getaddrinfo. Like it, a look-up holds one of a few threads until it ends.
// Names under .unresponsive.test time out, and other names under .test resolve to loopback.
import dns from "node:dns";
import { setTimeout as sleep } from "node:timers/promises";

const RESOLVER_TIMEOUT_MS = 10_000;
const LOOPBACK = { address: "127.0.0.1", family: 4 };
/** The time at which each thread is next idle. */
const threads: number[] = Array(Number(process.env.UV_THREADPOOL_SIZE) || 4).fill(0);
const systemLookup = dns.lookup;

type LookupCallback = (error: Error | null, ...result: unknown[]) => void;

function lookUp(host: string, options: dns.LookupOptions, callback: LookupCallback): void {
  if (!host.endsWith(".test")) {
    systemLookup(host, options, callback);
    return;
  }
  const isUnresponsive = host.endsWith(".unresponsive.test");
  const idleAt = Math.min(...threads);
  const endsAt = Math.max(idleAt, Date.now()) + (isUnresponsive ? RESOLVER_TIMEOUT_MS : 0);
  threads[threads.indexOf(idleAt)] = endsAt;
  void sleep(Math.max(0, endsAt - Date.now())).then(() => {
    if (isUnresponsive) callback(Object.assign(new Error(`getaddrinfo EAI_AGAIN ${host}`), { code: "EAI_AGAIN" }));
    else if (options.all) callback(null, [LOOPBACK]);
    else callback(null, LOOPBACK.address, LOOPBACK.family);
  });
}

Object.assign(dns, { lookup: lookUp });
