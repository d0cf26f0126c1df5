export type DataKind = "Secret" | "ConfigMap";
export type SecretData = Readonly<Record<string, string>>;

/** Decoded data, or undefined for an object that does not exist. Rejects if the request fails. */
export interface SecretReader {
  /** If set, Secrets can be read only in this namespace. */
  readonly secretNamespace?: string;
  getSecret(namespace: string, name: string): Promise<SecretData | undefined>;
  getConfigMap(namespace: string, name: string): Promise<SecretData | undefined>;
}

export function getReferenceKey(kind: DataKind, namespace: string, name: string): string {
  return `${kind}/${namespace}/${name}`;
}

/** Returns why `reader` may not read objects of `kind` in `namespace`, or undefined if it may. */
export function describeRestriction(
  { secretNamespace }: SecretReader,
  kind: DataKind,
  namespace: string,
): string | undefined {
  if (kind !== "Secret" || secretNamespace === undefined || secretNamespace === namespace) return undefined;
  return `Secret access is restricted to namespace ${secretNamespace}; use a ClusterTriggerAuthentication`;
}

/** The data of a Secret or ConfigMap as the API server gives it. */
export function decodeData(kind: DataKind, { data = {} }: { data?: SecretData }): SecretData {
  if (kind === "ConfigMap") return data;
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, Buffer.from(value, "base64").toString()]));
}
