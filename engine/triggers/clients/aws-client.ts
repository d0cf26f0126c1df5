// Signed calls to one AWS service. Import it dynamically.
import type { z } from "zod";
import * as api from "../../credentials/cloud/aws-api.ts";
import { signAwsRequest } from "../../credentials/cloud/aws-signer.ts";
import type { ScalerContext } from "../definition.ts";
import { type AwsLoginValues, type AwsValues, getAwsCredentials } from "../parameters/aws.ts";
import { openHttpConnection } from "./http-scaler.ts";
import type { Authenticator } from "./http-session.ts";
import { getPagingTimeouts } from "./paging.ts";

export interface AwsClient {
  endpoint: string;
  /** For a whole read. Each call also has the context's timeout. */
  timeoutMs: number | undefined;
  /** Throws unless the call succeeds and its result matches `schema`. */
  call<T>(call: api.AwsCall, schema: z.ZodType<T>, signal: AbortSignal): Promise<T>;
  close(): void;
}

/** Must be the last authenticator, and the payload must be in `body`. */
export function withAwsSignature(service: string, values: AwsLoginValues): Authenticator {
  return async (request, context) =>
    signAwsRequest(request, {
      service,
      region: values.awsRegion,
      credentials: await getAwsCredentials(values, context),
    });
}

export function createAwsClient(service: api.AwsServiceName, values: AwsValues, context: ScalerContext): AwsClient {
  const url = values.awsEndpoint ?? api.getAwsEndpoint(service, values.awsRegion);
  const auth = [withAwsSignature(api.getAwsService(service).signingName, values)];
  const timeouts = getPagingTimeouts(context);
  const { endpoint, createSession, close } = openHttpConnection({ url, auth, ...timeouts }, context);
  return {
    endpoint,
    timeoutMs: timeouts.timeoutMs,
    async call(call, schema, signal) {
      const http = createSession(signal);
      const response = await http.send(api.buildAwsRequest(service, call));
      api.assertAwsSuccess(endpoint, service, call, response);
      return http.parseJson(response, schema);
    },
    close,
  };
}
