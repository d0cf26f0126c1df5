// A trigger's author chooses where the controller connects, so cloud metadata services are blocked.
import type { LookupAddress } from "node:dns";
import { once } from "node:events";
import { connect, isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import { TriggerError } from "../util/errors.ts";
import { runWithTimeout } from "../util/timing.ts";
import type { Address } from "./address.ts";
import { resolveHost } from "./host-resolver.ts";

const PROBE_TIMEOUT_MS = 10_000;
const PROXY_TARGET_LOOKUP_TIMEOUT_MS = 1000;
/** A proxy could resolve these names even if the controller cannot. */
const METADATA_NAME = /^metadata\.(google\.internal|goog)\.?$/i;

/** Metadata and pod identity services outside the link-local ranges: AWS, Google, Akamai, Scaleway, Alibaba. */
const METADATA_RANGES = [
  "fd00:ec2::/32",
  "fd20:ce::254/128",
  "fd00:a9fe:a9fe::1/128",
  "fd00:42::42/128",
  "100.100.100.200/32",
].map((range) => ipaddr.parseCIDR(range));

export function stripBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, "$1");
}

/** False for most DNS names: check their resolved addresses. */
export function isLinkLocal(host: string): boolean {
  const literal = stripBrackets(host).replace(/%.*/, "");
  if (!ipaddr.isValid(literal)) return METADATA_NAME.test(literal);
  const raw = ipaddr.process(literal);
  // NAT64 carries an IPv4 address in its last four bytes.
  const address = raw.range() === "rfc6052" ? ipaddr.fromByteArray(raw.toByteArray().slice(12)) : raw;
  if (address.range() === "linkLocal") return true;
  return METADATA_RANGES.some((range) => range[0].kind() === address.kind() && address.match(range));
}

/** The error for a host that is, or resolves to, a link-local address. */
export function getLinkLocalError(host: string, addresses: readonly string[] = []): TriggerError | undefined {
  if (![host, ...addresses].some(isLinkLocal)) return undefined;
  const remediation = "use the source's own address, or have an administrator set --allow-link-local";
  return new TriggerError("policy", `${host} is a link-local or cloud metadata address`, { remediation });
}

function createLookup(allowLinkLocal: boolean): LookupFunction {
  return (host, options, callback) => {
    const onResolved = (found: LookupAddress[]): void => {
      const addresses = found.map(({ address }) => address);
      const rejection = allowLinkLocal ? undefined : getLinkLocalError(host, addresses);
      if (rejection) callback(rejection, []);
      else if (options.all) callback(null, found);
      else callback(null, found[0]?.address ?? "", found[0]?.family);
    };
    resolveHost(host, options).then(onResolved, (error) => callback(error, []));
  };
}

/** A `lookup` for node:net, node:tls and node:http. They skip it for a literal address: see `getEgressSocketOptions`. */
export const lookupAllowedAddress: LookupFunction = createLookup(false);
const lookupAnyAddress = createLookup(true);

/** Options to spread into a connection to `host`. Throws for a literal address that is denied. */
export function getEgressSocketOptions(host: string, allowLinkLocal: boolean): { lookup?: LookupFunction } {
  if (allowLinkLocal) return { lookup: lookupAnyAddress };
  assertAllowed(host);
  return { lookup: lookupAllowedAddress };
}

function lookupAddresses(host: string): Promise<LookupAddress[]> {
  return resolveHost(host, { order: "ipv4first" });
}

function assertAllowed(host: string, found: readonly LookupAddress[] = []): void {
  const addresses = found.map(({ address }) => address);
  const rejection = getLinkLocalError(host, addresses);
  if (rejection) throw rejection;
}

/** A name that does not resolve here is allowed: behind a proxy, often only the proxy can resolve external names. */
export async function assertProxyTargetAllowed(host: string, allowLinkLocal: boolean): Promise<void> {
  if (allowLinkLocal) return;
  assertAllowed(host);
  if (isIP(host)) return;
  const lookupHost = (): Promise<LookupAddress[]> => lookupAddresses(host).catch(() => []);
  assertAllowed(host, await runWithTimeout(PROXY_TARGET_LOOKUP_TIMEOUT_MS, lookupHost, () => []));
}

/** Returns the first of `candidates` that accepts a TCP connection. */
async function findReachableAddress(
  target: Address,
  candidates: LookupAddress[],
  signal: AbortSignal,
): Promise<string> {
  signal.throwIfAborted();
  const lookupHost: LookupFunction = (_host, _options, callback) => setImmediate(callback, null, candidates);
  const socket = connect({ ...target, lookup: lookupHost, autoSelectFamily: true }).on("error", () => {});
  const timer = setTimeout(() => socket.destroy(new Error("ETIMEDOUT")), PROBE_TIMEOUT_MS);
  try {
    await once(socket, "connect", { signal });
    return socket.remoteAddress as string;
  } finally {
    clearTimeout(timer);
    socket.destroy();
  }
}

/**
 * For a client that takes no `lookup`: connect to the address returned, so that the name cannot change in between.
 * Of several addresses, it returns one that accepts connections.
 */
export async function resolveAllowedAddress(
  target: Address,
  allowLinkLocal: boolean,
  signal: AbortSignal,
): Promise<string> {
  const host = stripBrackets(target.host);
  if (!allowLinkLocal) assertAllowed(host);
  if (isIP(host)) return host;
  const found = await lookupAddresses(host);
  if (!allowLinkLocal) assertAllowed(host, found);
  const [first, second] = found;
  return first && !second ? first.address : findReachableAddress({ host, port: target.port }, found, signal);
}
