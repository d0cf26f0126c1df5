// libpq's two syntaxes. The client's own parser accepts only URLs, and reads the files that they name.
import type { Address } from "../../../net/address.ts";
import { parseHost, parsePort } from "../../../net/host.ts";
import { TriggerError } from "../../../util/errors.ts";

export const SSL_MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] as const;
const SESSION_KINDS = ["any", "read-write", "read-only", "primary", "standby", "prefer-standby"] as const;

export interface PostgresSettings {
  servers: Address[];
  password: string;
  sslmode: (typeof SSL_MODES)[number];
  isDirectTls: boolean;
  sessionKind: (typeof SESSION_KINDS)[number];
  isSimpleProtocol: boolean;
  /** Sent to the server at login: the user, the database, and settings such as search_path. */
  startup: Record<string, string>;
}

const FILE_KEYWORDS = ["sslcert", "sslkey", "sslrootcert", "sslcrl", "passfile", "service", "servicefile"];
/** Their certificates are trusted already, so the file is not read. */
const SYSTEM_BUNDLE = /^\/etc\/(ssl\/(certs\/ca-certificates\.crt|cert\.pem)|pki\/tls\/certs\/ca-bundle\.crt)$/;
/** Client-side keywords, which the server would reject. */
const CLIENT_KEYWORDS =
  /^(host|port|password|dbname|ssl.*|krb.*|gss.*|keepalives.*|pool_.*|.*_cache_capacity|connect_timeout|channel_binding|target_session_attrs|default_query_exec_mode|client_encoding|replication)$/;

const URL_SYNTAX = /^postgres(?:ql)?:\/\/(?:([^/?#:]*)(?::([^/?#]*))?@)?([^/?#@]*)(?:\/([^?#@]*))?(?:\?([^#]*))?$/;

type Keywords = Record<string, string | undefined>;

function parseUrlKeywords(input: string): Keywords {
  const match = URL_SYNTAX.exec(input);
  if (!match) throw new URIError();
  const [user, password, hosts = "", dbname] = match.slice(1, 5).map((part) => part && decodeURIComponent(part));
  const servers = hosts.split(",").map((server) => /^(.*?)(?::([^:\]]*))?$/s.exec(server) ?? []);
  const [host, port] = [1, 2].map((part) => servers.map((server) => server[part] ?? "").join());
  return { user, password, dbname, host, port, ...Object.fromEntries(new URLSearchParams(match[5])) };
}

function parsePairKeywords(input: string): Keywords {
  const pairs = [...input.matchAll(/([\w.]+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|(?!')((?:[^\s\\]|\\.)*))\s*/gsy)];
  if (pairs.map(([whole]) => whole).join("") !== input) throw new SyntaxError();
  return Object.fromEntries(
    pairs.map(([, name, quoted, bare = ""]) => [name, (quoted ?? bare).replace(/\\(.)/gs, "$1")]),
  );
}

function parseChoice<T extends string>(name: string, raw: string, choices: readonly T[]): T {
  const choice = choices.find((item) => item === raw);
  if (!choice) throw new TriggerError("invalid-config", `must have one of ${choices.join(", ")} as its ${name}`);
  return choice;
}

function getServers({ host: hosts = "", port: raw = "" }: Keywords): Address[] {
  const ports = raw.split(",");
  return hosts.split(",").map((name, index) => {
    const host = parseHost(name.trim());
    const port = parsePort((ports[index] ?? ports[0])?.trim() || "5432");
    if (host && port) return { host, port };
    const code = name.startsWith("/") ? "policy" : "invalid-config";
    throw new TriggerError(code, "must have a TCP host and port: Unix sockets are not supported");
  });
}

export function getSettings(keywords: Keywords): PostgresSettings {
  const { user, password = "", dbname, sslmode, sslrootcert, target_session_attrs: sessionKind } = keywords;
  const trustsSystem = sslrootcert === "system";
  const isBundle = SYSTEM_BUNDLE.test(sslrootcert ?? "");
  const isUnread = (name: string): boolean =>
    name.startsWith("ssl") && (sslmode === "disable" || (name === "sslrootcert" && (trustsSystem || isBundle)));
  const file = FILE_KEYWORDS.find((name) => keywords[name] && !isUnread(name));
  // As in libpq, a root certificate makes `require` verify the chain.
  const mode = isBundle && sslmode === "require" ? "verify-ca" : sslmode || "prefer";
  const hint = "set ca, cert, key or password in the TriggerAuthentication";
  if (file) throw new TriggerError("policy", `must not set ${file}, which names a file of the controller: ${hint}`);
  const servers = getServers(keywords);
  if (!user) throw new TriggerError("invalid-config", "must name a user");
  const startupEntries = Object.entries({ application_name: "keda-ts", database: dbname || user, ...keywords }).filter(
    ([name, value]) => value && !CLIENT_KEYWORDS.test(name) && !FILE_KEYWORDS.includes(name),
  );
  return {
    servers,
    password,
    sslmode: trustsSystem ? "verify-full" : parseChoice("sslmode", mode, SSL_MODES),
    isDirectTls: keywords.sslnegotiation === "direct",
    sessionKind: parseChoice("target_session_attrs", sessionKind || "any", SESSION_KINDS),
    isSimpleProtocol: keywords.default_query_exec_mode === "simple_protocol",
    startup: Object.fromEntries(startupEntries),
  };
}

export function parseConnection(input: string): PostgresSettings {
  return getSettings(/^postgres(ql)?:\/\//.test(input) ? parseUrlKeywords(input) : parsePairKeywords(input));
}
