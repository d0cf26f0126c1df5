// The prediction method of PredictKube's gRPC API.
import type { MethodDefinition } from "@grpc/grpc-js";
import { fromJSON } from "@grpc/proto-loader";
import { defineMessage, defineMethod } from "../../../net/grpc-descriptor.ts";

const services = {
  MlEngineService: { methods: { GetPredictMetric: defineMethod("History", "Prediction") } },
  History: defineMessage({ forecastHorizon: "uint64", observations: { rule: "repeated", type: "Observation" } }),
  Observation: defineMessage({ timestamp: "Timestamp", value: "double", metricName: "string" }),
  Timestamp: defineMessage({ seconds: "int64" }),
  Prediction: defineMessage({ resultMetric: "int64" }),
};

export const service = fromJSON({ nested: { services: { nested: services } } }, { longs: Number, defaults: true })[
  "services.MlEngineService"
] as unknown as { GetPredictMetric: MethodDefinition<object, { resultMetric: number }> };
