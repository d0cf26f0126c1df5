/** A region becomes part of a host name, so it may contain only letters, digits and dashes. */
export function parseAwsRegion(input: string | undefined): string | undefined {
  return /^[a-z\d]+(-[a-z\d]+)*$/i.exec(input ?? "")?.[0];
}
