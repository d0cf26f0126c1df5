/** Escapes as Go's url.QueryEscape does, which KEDA's metric names depend on. */
export function escapeQuery(input: string): string {
  return new URLSearchParams({ "": input }).toString().slice(1).replaceAll("*", "%2A").replaceAll("%7E", "~");
}
