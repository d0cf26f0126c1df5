import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import * as storage from "../../parameters/azure-storage.ts";
import { parameters } from "./parameters.ts";

export const azureBlob: TriggerDefinition = defineTrigger({
  type: "azure-blob",
  doc: "Scales on the blobs in an Azure Storage container. A read lists up to 100,000 blobs; beyond that the count is a lower bound.",
  parameters,
  example: { metadata: { blobContainerName: "uploads" }, auth: { connection: storage.EXAMPLE_CONNECTION } },
  identities: ["azure-workload"],
  validate(values, validation) {
    storage.validateStorageAccount(values, validation);
    const { blobPrefix, blobDelimiter, recursive } = values;
    if (!recursive && blobDelimiter && blobPrefix?.endsWith(blobDelimiter))
      validation.report("warning", "blobPrefix", "blobDelimiter is appended to blobPrefix: remove it from the prefix");
  },
  getMetricSpec: ({ blobContainerName }) => ({
    name: `azure-blob-${blobContainerName}`,
    description: `container ${blobContainerName}`,
    unit: "blobs",
    isBacklog: true,
  }),
  createScaler: async (values, context) => (await import("./scaler.ts")).createBlobScaler(values, context),
});
