// Liiklus and PredictKube. Each has its own schema in protobuf syntax, so that it shares no mistake with the client.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import {
  type Metadata,
  Server,
  ServerCredentials,
  type ServiceDefinition,
  type sendUnaryData,
  status,
} from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { createScratchDir } from "../../harness/process/cleanup.ts";
import { LOOPBACK, reservePort } from "../../harness/process/ports.ts";

type Handler<Request> = (call: { request: Request; metadata: Metadata }, done: sendUnaryData<object>) => void;

async function startService<Request>(
  schema: string,
  name: string,
  handlers: Record<string, Handler<Request>>,
): Promise<number> {
  const file = join(createScratchDir("grpc"), "service.proto");
  writeFileSync(file, `syntax = "proto3"; ${schema}`);
  const [server, port] = [new Server(), await reservePort()];
  server.addService(loadSync(file, { longs: Number, defaults: true })[name] as ServiceDefinition, handlers);
  await promisify(server.bindAsync).call(server, `${LOOPBACK}:${port}`, ServerCredentials.createInsecure());
  return port;
}

const LIIKLUS_SCHEMA = `package com.github.bsideup.liiklus;
  service LiiklusService { rpc GetOffsets(Request) returns (Reply); rpc GetEndOffsets(Request) returns (Reply); }
  message Request { string topic = 1; string group = 2; uint32 groupVersion = 3; }
  message Reply { map<uint32, uint64> offsets = 1; }`;

/**
 * `offsets` has the offsets of the last messages by `TOPIC`, and those of the last acknowledged messages by
 * `TOPIC/GROUP/VERSION`. Returns the port.
 */
export function startLiiklus(offsets: Record<string, Record<number, number | string>>): Promise<number> {
  type Request = { topic: string; group: string; groupVersion: number };
  return startService<Request>(LIIKLUS_SCHEMA, "com.github.bsideup.liiklus.LiiklusService", {
    GetOffsets: ({ request: { topic, group, groupVersion } }, done) =>
      done(null, { offsets: offsets[`${topic}/${group}/${groupVersion}`] }),
    GetEndOffsets: ({ request }, done) => done(null, { offsets: offsets[request.topic] }),
  });
}

const PREDICTKUBE_SCHEMA = `package services;
  service MlEngineService { rpc GetPredictMetric(Request) returns (Reply); }
  message Timestamp { int64 seconds = 1; int32 nanos = 2; }
  message Item { Timestamp timestamp = 1; double value = 2; string metric_name = 3; }
  message Request { uint64 forecast_horizon = 1; repeated Item observations = 2; }
  message Reply { int64 result_metric = 1; }`;

/** Predicts the first observation multiplied by the horizon's step count. Returns the port. */
export function startPredictKube(apiKey: string): Promise<number> {
  type Request = { forecastHorizon: number; observations: { value: number; timestamp: { seconds: number } }[] };
  return startService<Request>(PREDICTKUBE_SCHEMA, "services.MlEngineService", {
    GetPredictMetric({ request, metadata }, done) {
      const [first] = request.observations;
      if (metadata.get("x-auth-api-key")[0] !== apiKey) done({ code: status.UNAUTHENTICATED, details: apiKey });
      else if (!first?.timestamp.seconds) done({ code: status.INVALID_ARGUMENT });
      else done(null, { resultMetric: first.value * request.forecastHorizon });
    },
  });
}
