import { z } from "zod";
import type { TlsValues } from "../../net/tls.ts";
import { TriggerError } from "../../util/errors.ts";
import type { Parameter, Parameters } from "../definition.ts";
import { type SharedValidationContext, tlsParameters } from "./tls-parameters.ts";

const { ca, cert, key, keyPassword } = tlsParameters;

type SqlParameter<T> = Parameter<T | TriggerError>;
export type SqlValues = TlsValues & { query: string };

/** Certificates are passed as text, because a path in a connection string would name a file of the controller. */
export const certificateParameters = { ca, cert, key, keyPassword } as const satisfies Parameters;

/**
 * `parse` throws a `TriggerError` whose message follows the parameter's name and quotes none of its value. An error
 * with code `policy` (a file or Unix socket, which only KEDA opens) becomes the value, for `checkConnectionString`.
 */
export function defineConnectionString<T>(doc: string, format: string, parse: (input: string) => T): SqlParameter<T> {
  const transformInput = (input: string, context: z.RefinementCtx): T | TriggerError => {
    try {
      return parse(input);
    } catch (error) {
      if (error instanceof TriggerError && error.code === "policy") return error;
      context.addIssue(error instanceof TriggerError ? error.message : `must be ${format}`);
      return z.NEVER;
    }
  };
  return { type: z.string().transform(transformInput).describe(format), doc, from: ["auth", "env"], secret: true };
}

export function checkConnectionString(name: string, value: unknown, { report }: SharedValidationContext<never>): void {
  if (value instanceof TriggerError) report("unsupported", name, `${name} ${value.message}`);
}
