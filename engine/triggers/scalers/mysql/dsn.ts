// The data source names of Go's MySQL driver, which is what KEDA's users have in their Secrets.
import { parseBoolean } from "../../../api/annotations.ts";
import { type Address, parseAddress } from "../../../net/address.ts";
import { TriggerError } from "../../../util/errors.ts";

export interface MysqlSettings extends Address {
  user: string;
  password: string;
  database: string;
  tls: "off" | "verify" | "skip-verify" | "preferred";
  allowCleartextPasswords?: boolean;
  allowFallbackToPlaintext?: boolean;
  multiStatements?: boolean;
  /** System variables to set on each connection, as SQL. */
  variables: string[];
}

export const DEFAULT_PORT = 3306;

/** Any other parameter is a system variable. */
const DRIVER_PARAMETERS = new Set(
  `allowAllFiles allowCleartextPasswords allowFallbackToPlaintext allowNativePasswords allowOldPasswords charset
  checkConnLiveness clientFoundRows collation columnsWithAlias compress connectionAttributes interpolateParams loc
  maxAllowedPacket multiStatements parseTime readTimeout rejectReadOnly serverPubKey timeTruncate timeout tls
  writeTimeout`.split(/\s+/),
);

function parseTlsMode(raw: string): MysqlSettings["tls"] {
  if (raw === "skip-verify" || raw === "preferred") return raw;
  const isEnabled = parseBoolean(raw);
  if (isEnabled === undefined)
    throw new TriggerError("invalid-config", "must have true, false, skip-verify or preferred as its tls");
  return isEnabled ? "verify" : "off";
}

export function parseDsn(input: string): MysqlSettings {
  // A password may contain any character, so the last "/" and the last "@" before it divide the parts.
  const slash = input.lastIndexOf("/");
  if (slash < 0 || /^\w+:\/\//.test(input)) throw new SyntaxError();
  const at = input.lastIndexOf("@", slash);
  const [user = "", ...password] = input.slice(0, Math.max(at, 0)).split(":");
  const match = /^(?:tcp[46]?)?(?:\((.*)\))?$/.exec(input.slice(at + 1, slash));
  // Without an address, Go's driver connects to 127.0.0.1, such as to a proxy in the controller's pod.
  const address = match && parseAddress(match[1] || "127.0.0.1", DEFAULT_PORT);
  if (!address) {
    const code = input.startsWith("unix(", at + 1) ? "policy" : "invalid-config";
    throw new TriggerError(code, "must have the address tcp(HOST:PORT): Unix sockets are not supported");
  }
  const [database = "", ...query] = input.slice(slash + 1).split("?");
  const parameters = new URLSearchParams(query.join("?"));
  const isEnabled = (name: string): boolean => parseBoolean(parameters.get(name) ?? "") ?? false;
  return {
    ...address,
    user,
    password: password.join(":"),
    database: decodeURIComponent(database),
    tls: parseTlsMode(parameters.get("tls")?.toLowerCase() ?? "false"),
    allowCleartextPasswords: isEnabled("allowCleartextPasswords"),
    allowFallbackToPlaintext: isEnabled("allowFallbackToPlaintext"),
    multiStatements: isEnabled("multiStatements"),
    variables: [...parameters].filter(([name]) => !DRIVER_PARAMETERS.has(name)).map((pair) => pair.join(" = ")),
  };
}
