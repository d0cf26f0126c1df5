import type { Values } from "../../definition.ts";
import * as storage from "../../parameters/azure-storage.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { defineParameterType, integer } from "../../parameters/types.ts";
import { convertGlob } from "./glob.ts";

const glob = defineParameterType("a glob such as **/*.{csv,json}", (input) => convertGlob(input.replace(/^\//, "")));
const container = defineParameterType("a container name", (input) => /^\$?[a-z\d-]+$/i.exec(input)?.[0]);

export const parameters = {
  blobContainerName: param.custom(container, "The container.", { required: true }),
  ...defineTargetParameters("blobCount", "activationBlobCount", { type: integer, default: "5" }),
  blobPrefix: param.string(
    "Counts the blobs under this prefix. Unless `recursive`, `blobDelimiter` is appended to it.",
  ),
  blobDelimiter: param.string("Blobs with this text after the prefix are not counted.", { default: "/" }),
  recursive: param.boolean("Ignores `blobDelimiter`, and counts the blobs at every depth.", { default: "false" }),
  globPattern: param.custom(glob, "Counts the blobs at any depth whose full name matches. `*` also matches `/`."),
  connection: param.custom(storage.defineConnectionType("blob"), "The storage account's connection string.", {
    from: ["auth", "env", "metadata"],
    secret: true,
  }),
  ...storage.storageAccountParameters,
};
export type BlobValues = Values<typeof parameters>;
