// Declares a trigger that calls AWS's JSON APIs. Cheap to import: the client loads when the first scaler is created.
import type { z } from "zod";
import type { AwsCall, AwsServiceName } from "../../credentials/cloud/aws-api.ts";
import {
  defineTrigger,
  type MetricSample,
  type TriggerDeclaration,
  type TriggerDefinition,
  type ValidationContext,
  type Values,
} from "../definition.ts";
import { type AwsValues, type awsParameters, validateAwsAuth } from "../parameters/aws.ts";
import type { AwsClient } from "./aws-client.ts";

export type AwsCaller = <T>(service: AwsServiceName, call: AwsCall, schema: z.ZodType<T>) => Promise<T>;

export const EXAMPLE_AUTH = { awsAccessKeyID: "ACCESS_KEY_ID", awsSecretAccessKey: "SECRET_ACCESS_KEY" };

export function defineAwsTrigger<const P extends typeof awsParameters>(
  declaration: TriggerDeclaration<P> & {
    /** The service whose endpoint identifies the trigger. */
    service: AwsServiceName;
    read(callAws: AwsCaller, values: Values<P>): Promise<MetricSample>;
  },
): TriggerDefinition {
  const { service: mainService, read, validate, ...common } = declaration;
  return defineTrigger<P>({
    ...common,
    identities: ["aws", "aws-eks"],
    validate(values, validation) {
      validateAwsAuth(values as Partial<AwsValues>, validation as ValidationContext<typeof awsParameters>);
      validate?.(values, validation);
    },
    async createScaler(values, context) {
      const { createAwsClient } = await import("./aws-client.ts");
      const clients = new Map<AwsServiceName, AwsClient>();
      const getClient = (service: AwsServiceName): AwsClient =>
        clients.getOrInsertComputed(service, () => createAwsClient(service, values as AwsValues, context));
      const { endpoint, timeoutMs } = getClient(mainService);
      return {
        endpoint,
        timeoutMs,
        read: (signal) => read((service, call, schema) => getClient(service).call(call, schema, signal), values),
        close() {
          for (const client of clients.values()) client.close();
        },
      };
    },
  });
}
