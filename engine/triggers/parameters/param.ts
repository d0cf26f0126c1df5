// Declares a parameter on one line: `host: param.url("The server.", { required: true })`.
import type { Parameter } from "../definition.ts";
import * as types from "./types.ts";

type ParameterOptions = Omit<Parameter, "type" | "doc">;
type NoOptions = Record<never, never>;

/** Keeps the literal type of the options, from which `Values` derives whether the value can be undefined. */
type DeclaredParameter<T, O> = { type: types.ParameterType<T>; doc: string } & NoInfer<O>;
type ParameterFactory<T, D> = <const O extends ParameterOptions = NoOptions>(
  doc: string,
  options?: O,
) => DeclaredParameter<T, O> & Omit<D, keyof O>;

function declareParameter<T, const O extends ParameterOptions = NoOptions>(
  type: types.ParameterType<T>,
  doc: string,
  options?: O,
): DeclaredParameter<T, O> {
  return { type, doc, ...(options as O) };
}

function bindType<T, const D extends ParameterOptions = NoOptions>(
  type: types.ParameterType<T>,
  defaults?: D,
): ParameterFactory<T, D> {
  return (doc, options) => ({ ...(defaults as D), ...declareParameter(type, doc, options) });
}

export const param = {
  string: bindType(types.string),
  boolean: bindType(types.boolean),
  number: bindType(types.number),
  positiveNumber: bindType(types.positiveNumber),
  integer: bindType(types.integer),
  nonNegativeInteger: bindType(types.nonNegativeInteger),
  positiveInteger: bindType(types.positiveInteger),
  duration: bindType(types.duration),
  list: bindType(types.list),
  stringMap: bindType(types.stringMap),
  /** An http or https URL. It is secret, because it may contain a password or token. */
  url: bindType(types.httpUrl, { secret: true }),
  /** A string from the TriggerAuthentication that is not secret, such as a user name. */
  auth: bindType(types.string, { from: ["auth"] }),
  /** A secret string, from the TriggerAuthentication unless `from` is given. */
  secret: bindType(types.string, { from: ["auth"], secret: true }),
  /** A parameter of a type from `defineParameterType`. */
  custom: declareParameter,
  enum: <const T extends readonly [string, ...string[]], const O extends ParameterOptions = NoOptions>(
    choices: T,
    doc: string,
    options?: O,
  ): DeclaredParameter<T[number], O> => declareParameter(types.defineEnumType(...choices), doc, options),
};

/** The types without their lower bound: a negative activation threshold keeps a trigger always active. */
const SIGNED_TYPES = new Map([
  [types.nonNegativeInteger, types.integer],
  [types.positiveInteger, types.integer],
  [types.positiveNumber, types.number],
]);

/**
 * The target and activation threshold, which become the metric's `target` and `activation`. The target must be above 0
 * unless the owner has a formula. `options` apply to the target, except `type`, which applies to both, without its lower bound.
 */
export function defineTargetParameters<Target extends string, Activation extends string>(
  targetName: Target,
  activationName: Activation,
  { type: declaredType = types.number, ...options }: Partial<Parameter<number>> = {},
): Record<Target | Activation, Parameter<number> & { default: string }> {
  const type = SIGNED_TYPES.get(declaredType) ?? declaredType;
  const isConditional = !options.required && options.default === undefined;
  const doc = `${options.doc ?? "The target value."}${isConditional ? " Required unless the object has a formula." : ""}`;
  return {
    [targetName]: { type, role: "target", ...(isConditional && { default: "0" }), ...options, doc },
    [activationName]: { type, role: "activation", default: "0", doc: "The trigger is active above this value." },
  } as Record<Target | Activation, Parameter<number> & { default: string }>;
}
