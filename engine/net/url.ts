// A URL may contain a password, so no message quotes one.

function isDecodable(part: string): boolean {
  try {
    decodeURIComponent(part);
    return true;
  } catch {
    return false;
  }
}

export function parseUrl(input: string, schemes: readonly string[]): URL | undefined {
  const url = URL.parse(input);
  if (!url?.hostname || !schemes.includes(url.protocol.slice(0, -1))) return undefined;
  if (hasAmbiguousUserInfo(input)) return undefined;
  return [url.username, url.password].every(isDecodable) ? url : undefined;
}

/** An http or https URL without credentials, query or fragment. The path of the result ends with "/". */
export function parseBaseUrl(input: string): URL | undefined {
  const url = parseUrl(input, ["http", "https"]);
  if (!url || url.username || url.password || url.search || url.hash) return undefined;
  return new URL(`${url.origin}${url.pathname.replace(/\/?$/, "/")}`);
}

/** An IP address, localhost or a Service's DNS name, with an optional port. None is a plausible user name. */
const UNAMBIGUOUS_HOST = /^(\d+(\.\d+){3}|\[[\da-f:.]+\]|localhost|[\w.-]+\.svc(\.cluster\.local)?)(:\d+)?$/i;
const HOST_LIST = /^[\w.-]+(:\d+)?(,[\w.-]+(:\d+)?)*$/;
const PATH_WITH_QUERY_VALUE = /^\/[^?#@]+\?[\w.-]+=[^#]*$/;

/**
 * Whether an "@" after the authority may be the end of a password. An unescaped "/", "?", "#" or "\" in a password
 * ends the authority early, so that parts of the password are parsed as the host, port and path.
 */
export function hasAmbiguousUserInfo(input: string): boolean {
  const afterScheme = input.replace(/^[^:]*:[/\\]{0,2}/, "");
  const authorityEnd = afterScheme.search(/[/?#\\]/);
  const lastAt = afterScheme.lastIndexOf("@");
  if (authorityEnd < 0 || lastAt < authorityEnd) return false;
  const authority = afterScheme.slice(0, authorityEnd);
  const beforeAt = afterScheme.slice(authorityEnd, lastAt);
  if (beforeAt.includes("#")) return true;
  if (!`${authority}${beforeAt}`.includes(":") || UNAMBIGUOUS_HOST.test(authority)) return false;
  return !((authority === "" || HOST_LIST.test(authority)) && PATH_WITH_QUERY_VALUE.test(beforeAt));
}

/** Scheme, host and port: safe to show. */
export function getEndpoint(url: URL): string {
  return `${url.protocol}//${url.host}`;
}

export function getCredentials(url: URL): { username: string; password: string } | undefined {
  if (!url.username && !url.password) return undefined;
  return { username: decodeURIComponent(url.username), password: decodeURIComponent(url.password) };
}

export function buildBasicAuthorization(username: string, password = ""): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
}
