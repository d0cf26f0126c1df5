// MongoDB connection strings: https://www.mongodb.com/docs/manual/reference/connection-string/
import { type Address, parseAddress } from "../../../net/address.ts";
import { TriggerError } from "../../../util/errors.ts";

export const DEFAULT_PORT = 27_017;
export const MECHANISMS = ["SCRAM-SHA-256", "SCRAM-SHA-1", "MONGODB-X509", "PLAIN"] as const;
const READ_PREFERENCES = ["primary", "primaryPreferred", "secondary", "secondaryPreferred", "nearest"] as const;
const FILE_OPTION =
  /^(tls(ca|certificatekey|certificate|privatekey)file|ssl(certificateauthority|clientcertificatekey)file)$/;

export interface MongoSettings {
  /** With `isSrv`, the one name to look up. */
  seeds: Address[];
  isSrv: boolean;
  username: string;
  password: string;
  database: string;
  /** Names are in lower case. */
  options: Record<string, string>;
}

export function parseOptions(query: string): Record<string, string> {
  const entries = [...new URLSearchParams(query.replaceAll(";", "&"))];
  return Object.fromEntries(entries.map(([name, value]) => [name.toLowerCase(), value]));
}

export function getReadPreference({ readpreference = "primary" }: MongoSettings["options"]): string | undefined {
  return READ_PREFERENCES.find((mode) => mode.toLowerCase() === readpreference.toLowerCase());
}

function checkOptions(options: MongoSettings["options"]): void {
  if (Object.keys(options).some((name) => FILE_OPTION.test(name)))
    throw new TriggerError(
      "policy",
      "names a file of the controller: set tls, ca, cert and key in the TriggerAuthentication",
    );
  const mechanism = options.authmechanism?.toUpperCase();
  if (mechanism && !MECHANISMS.some((name) => name === mechanism))
    throw new TriggerError("policy", `has an authMechanism other than ${MECHANISMS.join(", ")}`);
  if (!getReadPreference(options))
    throw new TriggerError("invalid-config", `has a readPreference other than ${READ_PREFERENCES.join(", ")}`);
}

/** Throws as `defineConnectionString` expects. */
export function parseConnectionString(input: string): MongoSettings {
  const match = /^mongodb(\+srv)?:\/\/(?:([^:/@]*)(?::([^/@]*))?@)?([^/?@]+)(?:\/([^?]*))?(?:\?(.*))?$/.exec(input);
  const [, srv, username = "", password = "", hosts = "", database = "", query = ""] = match ?? [];
  if (/\.sock$/.test(hosts)) throw new TriggerError("policy", "names a Unix socket of the controller");
  const seeds = hosts.split(",").map((host) => parseAddress(host, DEFAULT_PORT));
  if (!seeds.every((seed) => seed !== undefined) || (srv && seeds.length > 1)) throw new SyntaxError();
  const options = parseOptions(query);
  checkOptions(options);
  return {
    seeds,
    isSrv: Boolean(srv),
    username: decodeURIComponent(username),
    password: decodeURIComponent(password),
    database: decodeURIComponent(database),
    options,
  };
}
