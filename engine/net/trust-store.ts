// The certificate authorities and the minimum TLS version of every connection to a source or credential service.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { getCACertificates, type SecureVersion } from "node:tls";
import { TriggerError } from "../util/errors.ts";

const MIN_VERSIONS: Record<string, SecureVersion> = {
  TLS10: "TLSv1",
  TLS11: "TLSv1.1",
  TLS12: "TLSv1.2",
  TLS13: "TLSv1.3",
};

let caDirectories: readonly string[] = [];
let trustedCertificates: string[] | undefined;

export function getMinTlsVersion(env: NodeJS.ProcessEnv = process.env): SecureVersion {
  const name = env.KEDA_HTTP_MIN_TLS_VERSION || "TLS12";
  if (Object.hasOwn(MIN_VERSIONS, name)) return MIN_VERSIONS[name] as SecureVersion;
  const expected = Object.keys(MIN_VERSIONS).join(", ");
  throw new TriggerError("invalid-config", `KEDA_HTTP_MIN_TLS_VERSION must be one of ${expected}, got "${name}"`);
}

/** Returns `fallback` if the path does not exist or is a directory, such as the `..data` link of a mounted Secret. */
function readPath<T>(path: string, read: (path: string) => T, fallback: T): T {
  try {
    return read(path);
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    if (["ENOENT", "EISDIR"].includes(code)) return fallback;
    throw new TriggerError("invalid-config", `the controller cannot read ${path} (${code})`);
  }
}

/** The PEM certificates in the files of `directory`. Other content, such as a private key, is ignored. */
export function readCaDirectory(directory: string): string[] {
  return readPath(directory, (path) => readdirSync(path), []).flatMap((name) => {
    const text = readPath(join(directory, name), (path) => readFileSync(path, "utf8"), "");
    return text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  });
}

/** Call it before the first connection. */
export function setCaDirectories(directories: readonly string[]): void {
  caDirectories = directories;
  trustedCertificates = undefined;
}

/** The runtime's roots, the system store and the CA directories, read on first use. */
export function getTrustedCertificates(): string[] {
  if (trustedCertificates) return trustedCertificates;
  const all = [...getCACertificates(), ...getCACertificates("system"), ...caDirectories.flatMap(readCaDirectory)];
  // Each handshake parses the list, and the stores overlap, with different line lengths.
  trustedCertificates = [...new Map(all.map((pem) => [pem.replace(/\s/g, ""), pem])).values()];
  return trustedCertificates;
}
