/** Rewrites `url` with `%20` for each space in its query, for services that sign the query or do not decode `+`. */
export function encodeQuerySpaces(url: URL): URL {
  return Object.assign(url, { search: url.searchParams.toString().replaceAll("+", "%20") });
}
