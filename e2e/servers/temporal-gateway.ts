// A gateway with the production features that Temporal's development server lacks: TLS, API keys and rate limits.
import * as grpc from "@grpc/grpc-js";
import type { CertificateAuthority } from "../harness/pki.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startTlsProxy } from "../harness/proxy.ts";

export interface GatewayCall {
  method: string;
  namespace: string | undefined;
  authorization: string | undefined;
}

export interface GatewayOptions {
  /** Serves TLS with a certificate for `names`. */
  tls?: { ca: CertificateAuthority; names?: string[]; mutual?: boolean };
  /** Returns a status to reject the call, a buffer to respond, or undefined to forward it to Temporal. */
  intercept?(call: GatewayCall): grpc.status | Buffer | undefined;
}

export interface Gateway {
  address: string;
  calls: GatewayCall[];
  /** The server name that each TLS client requested. */
  serverNames: unknown[];
}

/** Sent with every error status, to test that server text is never quoted. */
export const GATEWAY_ERROR_TEXT = "CANARY-refusal-text";

const METHODS = [
  "DescribeTaskQueue",
  "DescribeWorkerDeploymentVersion",
  "CountWorkflowExecutions",
  "ListWorkflowExecutions",
  "DescribeWorkflowExecution",
  "ListWorkers",
];
const keepBytes = (bytes: Buffer): Buffer => bytes;

async function terminateTls(
  target: number,
  tls: NonNullable<GatewayOptions["tls"]>,
  names: unknown[],
): Promise<number> {
  const { cert, key } = await tls.ca.issueServer(tls.names);
  const mutual = { ca: tls.ca.cert, requestCert: true, rejectUnauthorized: true };
  return startTlsProxy(target, { cert, key, ALPNProtocols: ["h2"], ...(tls.mutual && mutual) }, (name) =>
    names.push(name),
  );
}

export async function startGateway(temporalAddress: string, { tls, intercept }: GatewayOptions = {}): Promise<Gateway> {
  const upstream = new grpc.Client(temporalAddress, grpc.credentials.createInsecure());
  const server = new grpc.Server();
  const calls: GatewayCall[] = [];
  for (const method of METHODS) {
    const path = `/temporal.api.workflowservice.v1.WorkflowService/${method}`;
    const handleCall: grpc.handleUnaryCall<Buffer, Buffer> = ({ metadata, request }, respond) => {
      const getHeader = (name: string): string | undefined => metadata.get(name)[0]?.toString();
      const call = { method, namespace: getHeader("temporal-namespace"), authorization: getHeader("authorization") };
      calls.push(call);
      const outcome = intercept?.(call);
      if (outcome === undefined) upstream.makeUnaryRequest(path, keepBytes, keepBytes, request, respond);
      else if (typeof outcome === "number") respond({ code: outcome, details: GATEWAY_ERROR_TEXT });
      else respond(null, outcome);
    };
    server.register(path, handleCall, keepBytes, keepBytes, "unary");
  }
  const plain = await reservePort();
  await new Promise((resolve, reject) =>
    server.bindAsync(`${LOOPBACK}:${plain}`, grpc.ServerCredentials.createInsecure(), (error) =>
      error ? reject(error) : resolve(undefined),
    ),
  );
  const serverNames: unknown[] = [];
  return { address: `${LOOPBACK}:${tls ? await terminateTls(plain, tls, serverNames) : plain}`, calls, serverNames };
}
