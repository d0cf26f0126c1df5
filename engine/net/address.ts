// Addresses in the form `host:port`.

export interface Address {
  /** An IPv6 address has no brackets here. */
  host: string;
  port: number;
}

export function parseAddress(input: string, defaultPort?: number): Address | undefined {
  const [, name, ipv6, raw] = /^(?:([\w.-]+)|\[([\da-f:.]+)\])(?::(\d{1,5}))?$/i.exec(input) ?? [];
  const host = name ?? ipv6;
  const port = raw === undefined ? defaultPort : Number(raw);
  return host && port && port <= 65_535 ? { host, port } : undefined;
}

export function formatAddress({ host, port }: Address): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}
