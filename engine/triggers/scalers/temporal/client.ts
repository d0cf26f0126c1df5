import { WorkflowService } from "@temporalio/client";
import { formatAddress } from "../../../net/address.ts";
import { createGrpcChannel, type GrpcChannel } from "../../../net/grpc.ts";
import { ReconnectingConnection } from "../../../net/reconnecting-connection.ts";
import { pickTlsValues } from "../../../net/tls.ts";
import { ClientCache } from "../../../util/client-cache.ts";
import { SingleFlight } from "../../../util/single-flight.ts";
import { isConnectionFailure, toTemporalError } from "./errors.ts";
import { type TemporalValues, usesTls } from "./parameters.ts";

export interface TemporalClient {
  endpoint: string;
  /** Concurrent identical calls are sent once. Rejects with a `TriggerError`. */
  call<T>(signal: AbortSignal, invoke: (service: WorkflowService) => Promise<T>): Promise<T>;
  close(): void;
}

const SERVICE_PATH = "/temporal.api.workflowservice.v1.WorkflowService";
const RAW_BYTES = { requestSerialize: (bytes: Buffer) => bytes, responseDeserialize: (bytes: Buffer) => bytes };

const connections = new ClientCache<ReconnectingConnection<GrpcChannel>>();
const singleFlights = new WeakMap<object, SingleFlight<Buffer>>();

/** The SDK's `Connection` is not used: its apiKey option requires TLS, and it retries a call for minutes. */
export function createTemporalClient(values: TemporalValues, allowLinkLocal: boolean): TemporalClient {
  const { endpoint: address, tlsServerName: serverName, namespace, apiKey } = values;
  const endpoint = `Temporal at ${formatAddress(address)}`;
  const settings = { address, tls: usesTls(values) ? pickTlsValues(values) : undefined, serverName, allowLinkLocal };
  const createConnection = () => new ReconnectingConnection((signal) => createGrpcChannel(settings, signal));
  const { value: connection, release } = connections.acquire([settings, apiKey], createConnection);
  const singleFlight = singleFlights.get(connection) ?? new SingleFlight<Buffer>();
  singleFlights.set(connection, singleFlight);
  const headers = { "temporal-namespace": namespace, ...(apiKey && { authorization: `Bearer ${apiKey}` }) };

  function sendRequest(path: string, request: Buffer, signal: AbortSignal): Promise<Buffer> {
    const sentAt = performance.now();
    return connection.use(signal, (channel) =>
      channel.request({ path, ...RAW_BYTES }, request, signal, headers).catch((error: unknown) => {
        // Behind a Service, a new connection may reach a healthy frontend.
        if (isConnectionFailure(error) && channel.lastResponseAt < sentAt) channel.close();
        throw error;
      }),
    );
  }

  return {
    endpoint,
    close: release,
    call(callerSignal, invoke) {
      const service = WorkflowService.create(({ name }, bytes, callback) => {
        const [path, request] = [`${SERVICE_PATH}/${name}`, Buffer.from(bytes)];
        singleFlight
          .run(`${path} ${request.toString("base64")}`, callerSignal, (signal) => sendRequest(path, request, signal))
          .then((response) => callback(null, response), callback);
      });
      return invoke(service).catch((error: unknown) => Promise.reject(toTemporalError(endpoint, error, values)));
    },
  };
}
