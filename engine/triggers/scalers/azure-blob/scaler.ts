import { z } from "zod";
import { buildStorageConnection, checkStorageResponse } from "../../clients/azure-storage.ts";
import { createHttpScaler } from "../../clients/http-scaler.ts";
import { getPagingTimeouts, readPages } from "../../clients/paging.ts";
import { createXmlParser } from "../../clients/xml.ts";
import type { Scaler, ScalerContext } from "../../definition.ts";
import { getStorageConnection } from "../../parameters/azure-storage.ts";
import type { BlobValues } from "./parameters.ts";

/** Keeps a page of long names under the response size limit. */
const PAGE_SIZE = 2500;
const MAX_PAGES = 40;

const blobsSchema = z.union([z.object({ Blob: z.array(z.object({ Name: z.string() })).default([]) }), z.string()]);
const listingSchema = z
  .object({ EnumerationResults: z.object({ Blobs: blobsSchema, NextMarker: z.string().optional() }) })
  .describe("a list of blobs");
const parseListing = createXmlParser(listingSchema, ["Blob"], ["*.Properties"]);

export async function createBlobScaler(values: BlobValues, context: ScalerContext): Promise<Scaler> {
  const { blobContainerName, blobPrefix, globPattern } = values;
  const delimiter = values.recursive ? undefined : values.blobDelimiter;
  const prefix = blobPrefix && `${blobPrefix}${delimiter ?? ""}`;
  const query = { restype: "container", comp: "list", prefix, maxresults: PAGE_SIZE };
  const pattern = globPattern && (await import("re2js")).RE2JS.compile(globPattern);
  const connection = buildStorageConnection(getStorageConnection("blob", values, context));

  return createHttpScaler({ ...connection, ...getPagingTimeouts(context) }, context, async (http) => {
    const { items: names, incomplete } = await readPages(MAX_PAGES, async (marker: string | undefined) => {
      const pageQuery = { ...query, marker, delimiter: pattern ? undefined : delimiter };
      const response = await http.send({ path: [blobContainerName], query: pageQuery });
      checkStorageResponse(http.endpoint, response, { service: "Blob", resource: `container ${blobContainerName}` });
      const { Blobs, NextMarker } = parseListing(http.endpoint, response.body).EnumerationResults;
      return { items: typeof Blobs === "string" ? [] : Blobs.Blob.map(({ Name }) => Name), nextToken: NextMarker };
    });
    const value = pattern ? names.filter((name) => pattern.matches(name)).length : names.length;
    return { value, details: [{ label: "listed blobs", value: names.length }], incomplete };
  });
}
