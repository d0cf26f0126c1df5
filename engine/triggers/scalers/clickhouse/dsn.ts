// The data source names of ClickHouse's Go driver.
import { parseBoolean } from "../../../api/annotations.ts";
import { type Address, parseAddress } from "../../../net/address.ts";

export const NATIVE_PORT = 9000;

export interface ClickHouseSettings {
  protocol: "native" | "http";
  addresses: Address[];
  username: string;
  password: string;
  database: string;
  isSecure: boolean;
  skipsVerification: boolean;
  httpPath: string;
  /** The server's settings for each query. */
  querySettings: Record<string, string>;
}

/** Every other query parameter is a setting of the server. */
const CLIENT_OPTION =
  /^(username|password|database|secure|skip_verify|debug|compress(_level)?|max_compression_buffer|(dial|read)_timeout|block_buffer_size|connection_open_strategy|max_(open|idle)_conns|conn_max_lifetime|client_info_product|http_(path|proxy)|alt_hosts|tls_server_name)$/;

/** Throws as `defineConnectionString` expects. */
export function parseDsn(input: string): ClickHouseSettings {
  const match = /^(clickhouse|tcp|https?):\/\/(?:([^:/@]*)(?::([^/@]*))?@)?([^/?@]+)(?:\/([^?]*))?(?:\?(.*))?$/.exec(
    input,
  );
  const [, scheme = "", username = "", password = "", hosts = "", database = "", query] = match ?? [];
  const options = Object.fromEntries(new URLSearchParams(query));
  const defaultPort = { http: 80, https: 443 }[scheme];
  const addresses = hosts.split(",").map((host) => parseAddress(host, defaultPort ?? NATIVE_PORT));
  const querySettings = Object.entries(options).filter(([name]) => !CLIENT_OPTION.test(name));
  if (!addresses.every((address) => address !== undefined) || querySettings.some(([name]) => !/^\w+$/.test(name)))
    throw new SyntaxError();
  const isEnabled = (value: string | undefined): boolean => value === "" || parseBoolean(value ?? "") === true;
  return {
    protocol: defaultPort ? "http" : "native",
    addresses,
    username: options.username ?? (decodeURIComponent(username) || "default"),
    password: options.password ?? decodeURIComponent(password),
    database: options.database ?? decodeURIComponent(database),
    isSecure: scheme === "https" || isEnabled(options.secure),
    skipsVerification: isEnabled(options.skip_verify),
    httpPath: options.http_path ?? "",
    querySettings: Object.fromEntries(querySettings),
  };
}
