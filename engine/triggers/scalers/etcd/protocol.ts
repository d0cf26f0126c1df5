// The fields of etcd's v3 API that the trigger uses, as a descriptor in code so that a compiled binary reads no file.
import type { MethodDefinition } from "@grpc/grpc-js";
import { fromJSON } from "@grpc/proto-loader";

export interface WatchResponse {
  created: boolean;
  canceled: boolean;
  events: object[];
}

function defineService(method: string, requestType: string, responseType: string): object {
  return { methods: { [method]: { requestType, responseType, comment: "" } } };
}

const etcdserverpb = {
  KV: defineService("Range", "Key", "RangeResponse"),
  Watch: defineService("Watch", "WatchRequest", "WatchResponse"),
  Auth: defineService("Authenticate", "Login", "Token"),
  Key: { fields: { key: { id: 1, type: "bytes" } } },
  KeyValue: { fields: { modRevision: { id: 3, type: "int64" }, value: { id: 5, type: "bytes" } } },
  RangeResponse: { fields: { kvs: { id: 2, rule: "repeated", type: "KeyValue" } } },
  WatchRequest: { fields: { createRequest: { id: 1, type: "WatchOptions" } } },
  WatchOptions: { fields: { key: { id: 1, type: "bytes" }, progressNotify: { id: 4, type: "bool" } } },
  WatchResponse: {
    fields: {
      created: { id: 3, type: "bool" },
      canceled: { id: 4, type: "bool" },
      events: { id: 11, rule: "repeated", type: "Event" },
    },
  },
  Event: { fields: {} },
  Login: { fields: { name: { id: 1, type: "string" }, password: { id: 2, type: "string" } } },
  Token: { fields: { token: { id: 2, type: "string" } } },
};

const services = fromJSON({ nested: { etcdserverpb: { nested: etcdserverpb } } }, { longs: Number, defaults: true });

function getMethod<Response>(service: string, name: string): MethodDefinition<object, Response> {
  return (services[`etcdserverpb.${service}`] as Record<string, unknown>)[name] as MethodDefinition<object, Response>;
}

export const methods = {
  range: getMethod<{ kvs: { modRevision: number; value: Uint8Array }[] }>("KV", "Range"),
  watch: getMethod<WatchResponse>("Watch", "Watch"),
  authenticate: getMethod<{ token: string }>("Auth", "Authenticate"),
};
