// moto emulates AWS's APIs. It checks no signature.

import * as api from "../../engine/credentials/cloud/aws-api.ts";
import { signAwsRequest } from "../../engine/credentials/cloud/aws-signer.ts";
import { sendOnce } from "../../engine/net/http.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { isListening, LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";
import { ensureVirtualEnv } from "../harness/process/python.ts";

export const MOTO_REGION = "eu-west-1";
const PACKAGES = ["moto[dynamodb]==5.2.5", "boto3==1.45.14", "botocore==1.45.14", "flask==3.1.3", "flask-cors==6.1.0"];

export interface Moto {
  endpoint: string;
  port: number;
  /** Throws unless the call succeeds. */
  call(service: api.AwsServiceName, operation: string, input: object): Promise<Record<string, unknown>>;
}

export async function startMoto(): Promise<Moto> {
  const [python, port] = await Promise.all([ensureVirtualEnv("moto", PACKAGES), reservePort()]);
  const command = [python, "-m", "moto.server", "--host", LOOPBACK, "--port", String(port)];
  const options = { cwd: createScratchDir("moto"), env: { AWS_EC2_METADATA_DISABLED: "true", AWS_PROFILE: undefined } };
  await startProcess("moto", command, options).waitForReady(() => isListening(port), 300_000);
  const endpoint = `http://${LOOPBACK}:${port}`;
  const credentials = { accessKeyId: "test", secretAccessKey: "test" };
  return {
    endpoint,
    port,
    async call(service, operation, input) {
      const request = { ...api.buildAwsRequest(service, { operation, input, resource: "" }), url: new URL(endpoint) };
      const scope = { service: api.getAwsService(service).signingName, region: MOTO_REGION, credentials };
      const signed = await signAwsRequest(request, scope);
      const { status, body } = await sendOnce(signed, { allowLinkLocal: false }, AbortSignal.timeout(300_000));
      if (status !== 200) throw new Error(`${operation} returned ${status}: ${body}`);
      return JSON.parse(body || "{}");
    },
  };
}
