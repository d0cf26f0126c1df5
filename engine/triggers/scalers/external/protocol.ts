// The external scaler protocol, as a descriptor in code so that a compiled binary reads no file.
import type { MethodDefinition } from "@grpc/grpc-js";
import { fromJSON } from "@grpc/proto-loader";
import { defineMessage, defineMethod } from "../../../net/grpc-descriptor.ts";

export interface ScaledObjectRef {
  name: string;
  namespace: string;
  scalerMetadata: Record<string, string>;
}

export interface Responses {
  IsActive: { result: boolean };
  StreamIsActive: { result: boolean };
  GetMetricSpec: { metricSpecs: { metricName: string; targetSize: number; targetSizeFloat: number }[] };
  GetMetrics: { metricValues: { metricName: string; metricValue: number; metricValueFloat: number }[] };
}

const externalscaler = {
  ExternalScaler: {
    methods: {
      IsActive: defineMethod("Ref", "Activity"),
      StreamIsActive: { ...defineMethod("Ref", "Activity"), responseStream: true },
      GetMetricSpec: defineMethod("Ref", "Specs"),
      GetMetrics: defineMethod("MetricsRequest", "Values"),
    },
  },
  Ref: defineMessage({ name: "string", namespace: "string", scalerMetadata: { keyType: "string", type: "string" } }),
  Activity: defineMessage({ result: "bool" }),
  Specs: defineMessage({ metricSpecs: { rule: "repeated", type: "Spec" } }),
  Spec: defineMessage({ metricName: "string", targetSize: "int64", targetSizeFloat: "double" }),
  MetricsRequest: defineMessage({ scaledObjectRef: "Ref", metricName: "string" }),
  Values: defineMessage({ metricValues: { rule: "repeated", type: "Value" } }),
  Value: defineMessage({ metricName: "string", metricValue: "int64", metricValueFloat: "double" }),
};

const root = { nested: { externalscaler: { nested: externalscaler } } };

export const service = fromJSON(root, { longs: Number, defaults: true })[
  "externalscaler.ExternalScaler"
] as unknown as {
  [Method in keyof Responses]: MethodDefinition<object, Responses[Method]>;
};
