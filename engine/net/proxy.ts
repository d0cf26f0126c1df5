// Selects a proxy from the environment, with the rules of Go's net/http.
import process from "node:process";
import { domainToASCII } from "node:url";
import ipaddr from "ipaddr.js";
import { TriggerError } from "../util/errors.ts";
import type { Address } from "./address.ts";
import defer * as egressPolicy from "./egress-policy.ts";
import { parseUrl } from "./url.ts";

const DEFAULT_PORTS: Record<string, number> = { "http:": 80, "https:": 443, "socks5:": 1080, "socks5h:": 1080 };

export function getUrlAddress({ hostname, port, protocol }: URL): Address {
  return { host: egressPolicy.stripBrackets(hostname), port: Number(port || DEFAULT_PORTS[protocol]) };
}

/** `source` names the setting in the error, because `value` may contain a password. The default scheme is http. */
export function parseProxyUrl(value: string, source: string): URL {
  const url = parseUrl(value.includes("://") ? value : `http://${value}`, ["http", "https", "socks5", "socks5h"]);
  if (url) return url;
  throw new TriggerError("invalid-config", `${source} is not an http://, https:// or socks5:// URL`, {
    remediation: "percent-encode special characters in the proxy's user and password",
  });
}

function parseIp(text: string): ipaddr.IPv4 | ipaddr.IPv6 | undefined {
  return ipaddr.IPv4.isValidFourPartDecimal(text) || ipaddr.IPv6.isValid(text) ? ipaddr.process(text) : undefined;
}

function matchesNoProxyEntry(entry: string, { host, port }: Address): boolean {
  if (entry === "*") return true;
  const ip = parseIp(host);
  if (ipaddr.isValidCIDR(entry)) {
    const range = ipaddr.parseCIDR(entry);
    return ip?.kind() === range[0].kind() && ip.match(range);
  }
  const [, pattern = entry, entryPort] = /^(\[.*\]|[^:]*):(\d*)$/.exec(entry) ?? [];
  if (!pattern || (entryPort && Number(entryPort) !== port)) return false;
  if (ip) return parseIp(egressPolicy.stripBrackets(pattern))?.toString() === ip.toString();
  const domain = domainToASCII(pattern.replace(/^\*?\./, ""));
  if (!domain) return false;
  return host.endsWith(`.${domain}`) || (host === domain && !/^\*?\./.test(pattern));
}

/**
 * Returns undefined for a direct connection. Unlike in Go, a link-local or metadata address is never proxied, because
 * the proxy would connect to its own machine's metadata service.
 */
export function findProxy(url: URL, env: NodeJS.ProcessEnv = process.env): URL | undefined {
  const getVariable = (name: string): string => env[name] || env[name.toLowerCase()] || "";
  const variable = url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const value = getVariable(variable);
  if (!value) return undefined;
  const target = getUrlAddress(url);
  if (
    target.host === "localhost" ||
    parseIp(target.host)?.range() === "loopback" ||
    egressPolicy.isLinkLocal(target.host)
  )
    return undefined;
  const entries = getVariable("NO_PROXY").toLowerCase().split(",");
  if (entries.some((entry) => matchesNoProxyEntry(entry.trim(), target))) return undefined;
  return parseProxyUrl(value, variable);
}
