// Builds a protobuf descriptor in code, so that a compiled binary reads no .proto file.

/** Fields are numbered from 1, in declaration order. */
export function defineMessage(
  fields: Record<string, string | { type: string; rule?: string; keyType?: string }>,
): object {
  const numbered = Object.entries(fields).map(([name, field], index) => [
    name,
    { id: index + 1, ...(typeof field === "string" ? { type: field } : field) },
  ]);
  return { fields: Object.fromEntries(numbered) };
}

export function defineMethod(
  requestType: string,
  responseType: string,
): Record<"requestType" | "responseType" | "comment", string> {
  return { requestType, responseType, comment: "" };
}
