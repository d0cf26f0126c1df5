// Counts a Swift container's objects: from its metadata, or by listing it if there is a filter.
import { z } from "zod";
import { createInvalidResponseError, createStatusError } from "../../../net/http.ts";
import type { ServiceReader } from "../../clients/http-service.ts";
import type { HttpSession } from "../../clients/http-session.ts";
import { parseFiniteNumber } from "../../clients/query-results.ts";
import { KeystoneClient } from "./keystone.ts";
import type { SwiftValues } from "./parameters.ts";

const PAGE_SIZE = 5000;
const MAX_PAGES = 20;
const REMEDIATIONS: Record<number, string> = { 404: "check containerName" };

const entrySchema = z.union([
  z.object({ subdir: z.string() }).transform(({ subdir }) => ({ name: subdir, isFile: false })),
  z.object({ name: z.string() }).transform(({ name }) => ({ name, isFile: !name.endsWith("/") })),
]);
const pageSchema = z.array(entrySchema).describe("a Swift container listing");

interface ObjectCount {
  count: number;
  incomplete?: string;
}

async function readObjectCount(http: HttpSession, { containerName }: SwiftValues): Promise<ObjectCount> {
  const response = await http.send({ method: "HEAD", path: [containerName] });
  if (response.status >= 300) throw createStatusError(http.endpoint, response, REMEDIATIONS[response.status]);
  const count = parseFiniteNumber(response.headers["x-container-object-count"]);
  if (count === undefined) throw createInvalidResponseError(http.endpoint, "the header X-Container-Object-Count");
  return { count };
}

async function countEntries(http: HttpSession, values: SwiftValues, maxCount: number): Promise<ObjectCount> {
  const { containerName, objectPrefix: prefix, objectDelimiter: delimiter, onlyFiles } = values;
  let count = 0;
  let marker: string | undefined;
  for (let pageCount = 0; pageCount < MAX_PAGES; pageCount++) {
    const query = { format: "json", limit: PAGE_SIZE, prefix, delimiter, marker };
    const response = await http.send({ path: [containerName], query });
    const entries = response.status === 204 ? [] : http.parseJson(response, pageSchema, REMEDIATIONS);
    count += entries.filter(({ isFile }) => isFile || !onlyFiles).length;
    // A server may have a lower page size, so only an empty page ends the listing.
    if (entries.length === 0 || count >= maxCount) return { count };
    marker = entries.at(-1)?.name;
  }
  return { count, incomplete: `the listing has more than ${MAX_PAGES} pages` };
}

export function createSwiftReader(values: SwiftValues): ServiceReader {
  const keystone = new KeystoneClient(values);
  const limit = Math.floor(Number(values.objectLimit));
  const maxCount = limit >= 1 ? limit : Number.POSITIVE_INFINITY;
  const hasFilter = values.objectPrefix || values.objectDelimiter || values.onlyFiles;
  return {
    async read(service) {
      const url = values.swiftURL ?? (await keystone.findPublicEndpoint(service, "object-store", values.regionName));
      const http = keystone.openSession(service, url);
      const { count, incomplete } = await (hasFilter
        ? countEntries(http, values, maxCount)
        : readObjectCount(http, values));
      return { value: Math.min(count, maxCount), incomplete, details: [{ label: "objects", value: count }] };
    },
  };
}
