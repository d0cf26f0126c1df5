// The three connection string forms of Go's SQL Server driver, which is what KEDA's users have in their Secrets.
import { parseBoolean } from "../../../api/annotations.ts";
import { parseHost, parsePort } from "../../../net/host.ts";
import { TriggerError } from "../../../util/errors.ts";

export interface MssqlSettings {
  host: string;
  /** Unset: 1433, or the port of `instanceName`. */
  port?: number;
  instanceName?: string;
  user: string;
  password: string;
  database?: string;
  encrypt?: "disable" | "optional" | "mandatory" | "strict";
  trustServerCertificate?: boolean;
  hostNameInCertificate?: string;
  appName?: string;
  isReadOnly?: boolean;
}

type Fields = Partial<Record<string, string>>;

const SYNONYMS: [pattern: RegExp, name: string][] = [
  [/^(data source|(network )?address|addr)$/, "server"],
  [/^(user|uid)$/, "user id"],
  [/^pwd$/, "password"],
  [/^initial catalog$/, "database"],
  [/^application name$/, "app name"],
];

const ADO_PAIR = /([^=;]+)=\s*(?:"((?:[^"]|"")*)"\s*(?=;|$)|([^;]*))/g;
const ODBC_PAIR = /([^=;]+)=\s*(?:\{((?:[^}]|\}\})*)\}|([^;]*))/g;
const MAX_LENGTH = 8192;

function parsePairs(input: string, pattern: RegExp, delimiter: string): Fields {
  const entries = [...input.matchAll(pattern)].map(([, key = "", quoted, bare = ""]) => {
    const name = key.trim().toLowerCase();
    const value = quoted?.replaceAll(delimiter.repeat(2), delimiter) ?? bare.trim();
    return [SYNONYMS.find(([synonyms]) => synonyms.test(name))?.[1] ?? name, value];
  });
  return Object.fromEntries(entries);
}

function parseUrlForm(input: string): Fields {
  const { username, password, hostname, port, pathname, searchParams } = new URL(input);
  const instanceName = decodeURIComponent(pathname.slice(1));
  return {
    "user id": decodeURIComponent(username),
    password: decodeURIComponent(password),
    server: `${hostname.replace(/^\[|\]$/g, "")}\\${instanceName}`,
    port,
    ...Object.fromEntries([...searchParams].map(([name, value]) => [name.toLowerCase(), value])),
  };
}

function parseEncryption(text: string | undefined): MssqlSettings["encrypt"] {
  const mode = text?.toLowerCase();
  if (mode === undefined || mode === "disable" || mode === "strict") return mode;
  if (/^(mandatory|yes|1|t|true)$/.test(mode)) return "mandatory";
  if (/^(optional|no|0|f|false)$/.test(mode)) return "optional";
  throw new TriggerError("invalid-config", "has an encrypt value other than true, false, strict and disable");
}

function parseFields(input: string): Fields {
  if (input.length > MAX_LENGTH) throw new TriggerError("invalid-config", `is longer than ${MAX_LENGTH} characters`);
  if (input.startsWith("sqlserver://")) return parseUrlForm(input);
  return input.startsWith("odbc:") ? parsePairs(input.slice(5), ODBC_PAIR, "}") : parsePairs(input, ADO_PAIR, '"');
}

/** Throws as `defineConnectionString` expects. */
export function parseConnectionString(input: string): MssqlSettings {
  const fields = parseFields(input);
  if (fields.certificate || fields.servercertificate)
    throw new TriggerError("policy", "names a file of the controller: set ca in the TriggerAuthentication");
  const [server = "", serverPort = fields.port] = (fields.server ?? "").replace(/^tcp:/, "").split(",");
  const [hostText = "", instanceName] = server.trim().split("\\");
  const host = parseHost(hostText);
  const port = serverPort ? parsePort(serverPort.trim()) : undefined;
  if (!host || (serverPort && !port)) throw new SyntaxError();
  return {
    host,
    port,
    instanceName: instanceName || undefined,
    user: fields["user id"] ?? "",
    password: fields.password ?? "",
    database: fields.database || undefined,
    encrypt: parseEncryption(fields.encrypt),
    trustServerCertificate: parseBoolean(fields.trustservercertificate ?? ""),
    hostNameInCertificate: fields.hostnameincertificate || undefined,
    appName: fields["app name"] || undefined,
    isReadOnly: fields.applicationintent === "ReadOnly",
  };
}
