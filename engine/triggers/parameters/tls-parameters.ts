// The TLS parameters that triggers share. Cheap to import; net/tls.ts converts their values to connection options.
import type { Parameters, ValidationContext } from "../definition.ts";
import { param } from "./param.ts";

export const tlsParameters = {
  ca: param.auth("A certificate authority to trust in addition to the public ones, in PEM."),
  cert: param.auth("A client certificate, in PEM."),
  key: param.secret("The client certificate's private key, in PEM."),
  keyPassword: param.secret("The password of an encrypted `key`."),
  unsafeSsl: param.boolean("Accept any server certificate.", { default: "false" }),
} as const;

/** The part of a `ValidationContext` that shared checks need. */
export interface SharedValidationContext<Name extends string>
  extends Pick<ValidationContext<Parameters>, "report" | "trigger"> {
  isSet(name: Name): boolean;
  isSetOrUnresolved(name: Name): boolean;
  markUnused(names: readonly Name[], reason: string): void;
}

/** Reports an error if only one of two parameters is set. */
export function checkPair<Name extends string>(context: SharedValidationContext<Name>, a: Name, b: Name): void {
  if (context.isSet(a) && !context.isSetOrUnresolved(b)) context.report("error", b, `${a} needs ${b}`);
  if (context.isSet(b) && !context.isSetOrUnresolved(a)) context.report("error", a, `${b} needs ${a}`);
}

export function checkTls(validation: SharedValidationContext<"cert" | "key">): void {
  checkPair(validation, "cert", "key");
}
