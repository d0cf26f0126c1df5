import { buildRequestUrl } from "../../../net/http.ts";

/** The URL of a resource of the Identity API v3. `base` may end with `/v3`. */
export function buildIdentityUrl(base: URL, path: string[]): URL {
  return buildRequestUrl({ url: base, path: /\/v3\/*$/.test(base.pathname) ? path : ["v3", ...path] });
}
