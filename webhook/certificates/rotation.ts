// Which certificates to serve and trust. The next one is issued, and trusted, a whole period before it is served,
// so no replica has to switch at the same moment as another or as the API server.
import { X509Certificate } from "node:crypto";

export interface KeyPair {
  cert: string;
  key: string;
}

export interface CertificateSet {
  current: KeyPair;
  next: KeyPair;
  /** Trusted for PREVIOUS_TRUSTED_MS, for replicas that have not switched yet. */
  previous?: string;
}

export interface CertificateSpec {
  names: string[];
  lifetimeMs: number;
}

export type RotationAction = "keep" | "remove-previous" | "rotate" | "regenerate";

/** Certificates are valid from this long before they are issued, for clocks that run behind ours. */
export const BACKDATED_MS = 3_600_000;
const PREVIOUS_TRUSTED_MS = 600_000;

export function getExpiry(cert: string): number {
  return Date.parse(new X509Certificate(cert).validTo);
}

function isUsable({ cert }: KeyPair, names: string[], now: number): boolean {
  const { subjectAltName = "" } = new X509Certificate(cert);
  const covered = subjectAltName.split(", ").map((entry) => entry.slice(entry.indexOf(":") + 1));
  return getExpiry(cert) > now && names.every((name) => covered.includes(name));
}

export function getRotationAction(
  certificates: CertificateSet | undefined,
  { names, lifetimeMs }: CertificateSpec,
  now: number,
): RotationAction {
  if (!certificates || !isUsable(certificates.next, names, now)) return "regenerate";
  const { validFrom, validTo } = new X509Certificate(certificates.next.cert);
  const issuedAt = Date.parse(validFrom) + BACKDATED_MS;
  const period = Math.min(lifetimeMs, Date.parse(validTo) - issuedAt) / 3;
  if (now - issuedAt >= period || !isUsable(certificates.current, names, now)) return "rotate";
  return certificates.previous && now - issuedAt >= PREVIOUS_TRUSTED_MS ? "remove-previous" : "keep";
}

export function buildTrustBundle({ previous, current, next }: CertificateSet): string {
  return [previous, current.cert, next.cert].join("");
}
