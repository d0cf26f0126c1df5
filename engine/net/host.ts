// Parses a separate host and port strictly, so that no parameter can name a Unix socket or a file.
import { isIPv6 } from "node:net";
import { parseAddress } from "./address.ts";

export function parseHost(input: string): string | undefined {
  return parseAddress(`${isIPv6(input) ? `[${input}]` : input}:1`)?.host;
}

export function parsePort(input: string): number | undefined {
  return parseAddress(`host:${input}`)?.port;
}
