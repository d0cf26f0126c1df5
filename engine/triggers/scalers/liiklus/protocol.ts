// The offset methods of Liiklus's gRPC API.
import type { MethodDefinition } from "@grpc/grpc-js";
import { fromJSON } from "@grpc/proto-loader";
import { defineMessage, defineMethod } from "../../../net/grpc-descriptor.ts";

const PACKAGE = "com.github.bsideup.liiklus";

const definitions = {
  LiiklusService: {
    methods: {
      GetOffsets: defineMethod("GroupRequest", "Offsets"),
      GetEndOffsets: defineMethod("TopicRequest", "Offsets"),
    },
  },
  GroupRequest: defineMessage({ topic: "string", group: "string", groupVersion: "uint32" }),
  TopicRequest: defineMessage({ topic: "string" }),
  // The protocol declares uint64, and the server sends -1 for an empty partition.
  Offsets: defineMessage({ offsets: { keyType: "uint32", type: "int64" } }),
};

const root = PACKAGE.split(".").reduceRight<object>((inner, name) => ({ nested: { [name]: inner } }), {
  nested: definitions,
});

export const service = fromJSON(root, { longs: Number, defaults: true })[
  `${PACKAGE}.LiiklusService`
] as unknown as Record<"GetOffsets" | "GetEndOffsets", MethodDefinition<object, { offsets: Record<string, number> }>>;
