import "reflect-metadata";
import { writeFileSync } from "node:fs";
import { isIP } from "node:net";
import { join } from "node:path";
import * as x509 from "@peculiar/x509";
import { createScratchDir } from "./process/cleanup.ts";

/** A certificate and its PKCS #8 key, as PEM text and as files. */
export interface KeyPair {
  cert: string;
  key: string;
  certFile: string;
  keyFile: string;
}

export interface CertificateAuthority extends KeyPair {
  /** A serving certificate, for `localhost` and 127.0.0.1 unless other names are given. */
  issueServer(names?: string[]): Promise<KeyPair>;
  issueIntermediate(name: string): Promise<CertificateAuthority>;
  /** A client certificate. Kubernetes reads the common name as the user and organizations as groups. */
  issueClient(commonName: string, organizations?: string[]): Promise<KeyPair>;
}

const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY = 86_400_000;

function generateKeys(): Promise<CryptoKeyPair> {
  return crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
}

function getValidity(): { notBefore: Date; notAfter: Date } {
  return { notBefore: new Date(Date.now() - DAY), notAfter: new Date(Date.now() + 365 * DAY) };
}

async function saveKeyPair(certificate: x509.X509Certificate, keys: CryptoKeyPair): Promise<KeyPair> {
  const dir = createScratchDir("certificate");
  const pair = {
    cert: `${certificate.toString("pem")}\n`,
    key: `${x509.PemConverter.encode(await crypto.subtle.exportKey("pkcs8", keys.privateKey), "PRIVATE KEY")}\n`,
    certFile: join(dir, "tls.crt"),
    keyFile: join(dir, "tls.key"),
  };
  writeFileSync(pair.certFile, pair.cert);
  writeFileSync(pair.keyFile, pair.key, { mode: 0o600 });
  return pair;
}

type Issuer = { name: x509.Name; privateKey: CryptoKey };

export function createCa(name = "keda-ts test CA"): Promise<CertificateAuthority> {
  return createAuthority(name);
}

/** Self-signed without `issuer`. */
async function createAuthority(name: string, issuer?: Issuer): Promise<CertificateAuthority> {
  const caKeys = await generateKeys();
  const ca = await x509.X509CertificateGenerator.create({
    ...getValidity(),
    subject: [{ CN: [name] }],
    issuer: issuer?.name ?? [{ CN: [name] }],
    publicKey: caKeys.publicKey,
    signingKey: issuer?.privateKey ?? caKeys.privateKey,
    signingAlgorithm: algorithm,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
      await x509.SubjectKeyIdentifierExtension.create(caKeys.publicKey),
    ],
  });

  async function issueKeyPair(subject: x509.JsonName, extensions: x509.Extension[]): Promise<KeyPair> {
    const keys = await generateKeys();
    const certificate = await x509.X509CertificateGenerator.create({
      ...getValidity(),
      subject,
      issuer: ca.subjectName,
      publicKey: keys.publicKey,
      signingKey: caKeys.privateKey,
      signingAlgorithm: algorithm,
      extensions: [
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        await x509.AuthorityKeyIdentifierExtension.create(caKeys.publicKey),
        ...extensions,
      ],
    });
    return saveKeyPair(certificate, keys);
  }

  const { serverAuth, clientAuth } = x509.ExtendedKeyUsage;
  return {
    ...(await saveKeyPair(ca, caKeys)),
    issueIntermediate: (childName) =>
      createAuthority(childName, { name: ca.subjectName, privateKey: caKeys.privateKey }),
    issueServer: (names = ["localhost", "127.0.0.1"]) =>
      issueKeyPair(
        [{ CN: names.slice(0, 1) }],
        [
          // Clustered servers present their serving certificate to their peers too.
          new x509.ExtendedKeyUsageExtension([serverAuth, clientAuth]),
          new x509.SubjectAlternativeNameExtension(names.map((value) => ({ type: isIP(value) ? "ip" : "dns", value }))),
        ],
      ),
    issueClient: (commonName, organizations = []) =>
      issueKeyPair(
        [...organizations.map((organization) => ({ O: [organization] })), { CN: [commonName] }],
        [new x509.ExtendedKeyUsageExtension([clientAuth])],
      ),
  };
}
