import { z } from "zod";
import { buildGcpConnection } from "../clients/gcp.ts";
import { defineHttpTrigger } from "../clients/http-trigger.ts";
import { readPages } from "../clients/paging.ts";
import type { TriggerDefinition } from "../definition.ts";
import { EXAMPLE_AUTH, gcpParameters, validateGcpAuth } from "../parameters/gcp.ts";
import { defineTargetParameters, param } from "../parameters/param.ts";
import { defineParameterType, integer } from "../parameters/types.ts";

/** A page has up to 1,000 objects. */
const MAX_PAGES = 100;
const REMEDIATIONS = { 403: "assign the Storage Object Viewer role", 404: "check bucketName" };

const bucket = defineParameterType("a bucket name", (input) => /^[a-z\d][\w.-]*$/i.exec(input)?.[0]);
const pageSchema = z
  .lazy(() =>
    z.object({
      kind: z.literal("storage#objects"),
      items: z.array(z.object({ size: z.string().regex(/^\d+$/) })).default([]),
      nextPageToken: z.string().optional(),
    }),
  )
  .describe("a list of objects");

export const gcpStorage: TriggerDefinition = defineHttpTrigger({
  type: "gcp-storage",
  doc: "Scales on the objects in a Google Cloud Storage bucket. Empty objects, such as directory markers, are not counted. Requires `storage.objects.list`.",
  scalerName: "gcsScaler",
  parameters: {
    bucketName: param.custom(bucket, "The bucket.", { required: true }),
    ...defineTargetParameters("targetObjectCount", "activationTargetObjectCount", { type: integer, default: "100" }),
    maxBucketItemsToScan: param.positiveInteger("Counting stops at this value.", { default: "1000" }),
    blobPrefix: param.string("Counts the objects whose name starts with this text."),
    blobDelimiter: param.string("Objects with this text after the prefix are not counted."),
    ...gcpParameters,
  },
  example: { metadata: { bucketName: "uploads" }, auth: EXAMPLE_AUTH },
  identities: ["gcp"],
  validate: (_, validation) => validateGcpAuth(validation),
  getMetricSpec: ({ bucketName }) => ({
    name: `gcp-storage-${bucketName}`,
    description: `bucket ${bucketName}`,
    unit: "objects",
    isBacklog: true,
  }),
  getConnection: (values, context) => buildGcpConnection("storage", values, context),
  async read(http, { bucketName, blobPrefix: prefix, blobDelimiter: delimiter, maxBucketItemsToScan: maxCount }) {
    let objectCount = 0;
    const { items, incomplete } = await readPages(MAX_PAGES, async (pageToken: string | undefined) => {
      const query = { prefix, delimiter, pageToken, fields: "kind,nextPageToken,items(size)" };
      const response = await http.send({ path: ["storage", "v1", "b", bucketName, "o"], query });
      const page = http.parseJson(response, pageSchema, REMEDIATIONS);
      objectCount += page.items.filter(({ size }) => size !== "0").length;
      return { items: page.items, nextToken: objectCount < maxCount ? page.nextPageToken : undefined };
    });
    const details = [{ label: "listed objects", value: items.length }];
    if (objectCount < maxCount) return { value: objectCount, details, incomplete };
    return { value: maxCount, details, warning: `the count is limited by maxBucketItemsToScan ${maxCount}` };
  },
});
