import { createPrivateKey, X509Certificate } from "node:crypto";
import tls, { type SecureVersion } from "node:tls";
import { TriggerError } from "../util/errors.ts";
import { getMinTlsVersion, getTrustedCertificates } from "./trust-store.ts";

export type TlsValues = Partial<Record<"ca" | "cert" | "key" | "keyPassword", string> & { unsafeSsl: boolean }>;

export interface TlsOptions {
  ca: string[];
  /** As in Go, any certificate in `ca` is a trust anchor, even an intermediate or the server's own. */
  allowPartialTrustChain: true;
  minVersion: SecureVersion;
  cert?: string;
  /** Already decrypted, for clients that take no password. */
  key?: string;
  rejectUnauthorized: boolean;
}

/** Only the TLS settings among a trigger's values: for a cache key. */
export function pickTlsValues({ ca, cert, key, keyPassword, unsafeSsl }: TlsValues): TlsValues {
  return { ca, cert, key, keyPassword, unsafeSsl };
}

/**
 * For a client that drops `allowPartialTrustChain` from its options and takes no secure context. `startTls` must create
 * its context synchronously, so that no other connection is affected.
 */
export function runWithPartialTrustChain(startTls: () => void): void {
  const { createSecureContext } = tls;
  tls.createSecureContext = (options) => createSecureContext({ ...options, allowPartialTrustChain: true });
  try {
    startTls();
  } finally {
    tls.createSecureContext = createSecureContext;
  }
}

function decodePem<T>(read: () => T, message: string): T {
  try {
    return read();
  } catch {
    throw new TriggerError("invalid-config", message, {
      remediation: "check the Secret: its value is the PEM text, base64-encoded once",
    });
  }
}

/** Options for node:tls. Throws a `TriggerError` that names the invalid parameter. Call it once per cached client. */
export function buildTlsOptions({ ca, cert, key, keyPassword, unsafeSsl }: TlsValues): TlsOptions {
  const options: TlsOptions = {
    ca: getTrustedCertificates(),
    allowPartialTrustChain: true,
    minVersion: getMinTlsVersion(),
    rejectUnauthorized: !unsafeSsl,
  };
  if (ca) {
    decodePem(() => new X509Certificate(ca), "ca is not a PEM certificate");
    options.ca = [ca, ...options.ca];
  }
  if (!cert || !key) return options;
  const certificate = decodePem(() => new X509Certificate(cert), "cert is not a PEM certificate");
  const isEncrypted = key.includes("ENCRYPTED");
  const keyError = isEncrypted
    ? "key is encrypted, and keyPassword is missing or wrong"
    : "key is not a PEM private key";
  const privateKey = decodePem(() => createPrivateKey({ key, passphrase: keyPassword }), keyError);
  if (!certificate.checkPrivateKey(privateKey))
    throw new TriggerError("invalid-config", "key is not the private key of cert");
  return { ...options, cert, key: privateKey.export({ type: "pkcs8", format: "pem" }).toString() };
}
