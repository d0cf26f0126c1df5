import { findClosestMatch } from "../util/closest-match.ts";
import { functions } from "./functions.ts";
import { limits } from "./limits.ts";
import { operators, prefixOperators } from "./operators.ts";
import { FormulaSourceError } from "./source-error.ts";
import type { Node } from "./syntax.ts";
import { methods } from "./time-functions.ts";
import { type Builtin, EvaluationContext, getType, type Operands, type Value, type ValueType } from "./values.ts";

/** The state of one evaluation. */
export interface EvaluationState {
  triggers: Readonly<Record<string, number | null>>;
  variables: ReadonlyMap<string, Value>;
  budget: { left: number };
  now: number;
}

export interface CompiledExpression {
  type: ValueType;
  /** Whether a numeric result is an integer in Go. */
  isInteger?: boolean;
  evaluate(state: EvaluationState): Value;
}

type NodeOfKind<Kind extends Node["kind"]> = Node & { kind: Kind };
type Scope = ReadonlyMap<string, Omit<CompiledExpression, "evaluate">>;

const predicateScope: Scope = new Map([
  ["#", { type: "any" }],
  ["#index", { type: "number", isInteger: true }],
  ["#acc", { type: "any" }],
]);

const PARSERS = [functions.timezone, functions.date, functions.duration];

/** Resolves names, checks types, and compiles the syntax tree to closures. */
export class Compiler {
  readonly used = new Set<string>();
  usesClock = false;
  readonly #constantBudget = { left: limits.steps };
  #depth = 0;
  #nodes = 0;

  constructor(
    private readonly source: string,
    private readonly triggers: readonly string[],
  ) {}

  compile(node: Node, scope: Scope = new Map()): CompiledExpression {
    if (++this.#depth > limits.depth)
      throw new FormulaSourceError(`the formula chains over ${limits.depth} operations`, node.offset);
    // The middle of `a < b < c` is compiled twice, so nested chains can outgrow their source.
    if (++this.#nodes > 2 * limits.characters)
      throw new FormulaSourceError("the formula has too many operations", node.offset);
    const compiled = this.#compileByKind(node, scope);
    this.#depth--;
    return compiled;
  }

  #compileByKind(node: Node, scope: Scope): CompiledExpression {
    switch (node.kind) {
      case "literal":
        return { type: getType(node.value), isInteger: node.isInteger, evaluate: () => node.value };
      case "name": {
        if (node.name === "$env") return this.#compileEnvironment(node);
        const variable = scope.get(node.name);
        if (!variable) return this.#compileTrigger(node, scope);
        return { ...variable, evaluate: (state) => state.variables.get(node.name) ?? null };
      }
      case "trigger":
        return this.#compileTrigger(node, new Map());
      case "let":
        return this.#compileLet(node, scope);
      case "conditional":
        return this.#compileConditional(node, scope);
      case "call":
      case "method":
      case "operation":
        return this.#compileCall(node, scope);
    }
  }

  #compileTrigger({ name, offset }: NodeOfKind<"name" | "trigger">, scope: Scope): CompiledExpression {
    if (!this.triggers.includes(name))
      throw new FormulaSourceError(this.#describeUnknownName(name, offset, scope), offset);
    this.used.add(name);
    return {
      type: "number",
      evaluate({ triggers }) {
        if (!Object.hasOwn(triggers, name)) throw new FormulaSourceError(`trigger "${name}" has no value`, offset);
        return triggers[name] ?? null;
      },
    };
  }

  /** A map of every named trigger. */
  #compileEnvironment(node: NodeOfKind<"name">): CompiledExpression {
    const entries = this.triggers.map((name) => [name, this.#compileTrigger({ ...node, name }, new Map())] as const);
    return {
      type: "map",
      evaluate(state) {
        new EvaluationContext("$env", node.offset, state.budget).consumeBudget(entries.length);
        return new Map(entries.map(([name, { evaluate }]) => [name, evaluate(state)]));
      },
    };
  }

  #describeUnknownName(name: string, offset: number, scope: Scope): string {
    if (name.startsWith("#")) return `"${name}" has a meaning only in a predicate, such as count([a, b], # > 1)`;
    const hyphenatedName = this.triggers.find((trigger) => {
      const start = this.source.lastIndexOf(trigger, offset);
      return trigger.includes("-") && start >= 0 && start + trigger.length >= offset + name.length;
    });
    if (hyphenatedName)
      return `the "-" in "${hyphenatedName}" reads as a minus; write $env["${hyphenatedName}"], or rename the trigger`;
    const known = this.triggers.length ? `the named triggers are ${this.triggers.join(", ")}` : "no trigger is named";
    const hint = findSuggestion(name, [...this.triggers, ...scope.keys()]) ?? known;
    return `unknown name ${JSON.stringify(name)}; ${hint}`;
  }

  #compileLet(node: NodeOfKind<"let">, scope: Scope): CompiledExpression {
    if (scope.has(node.name) || this.triggers.includes(node.name)) {
      throw new FormulaSourceError(`the name "${node.name}" is already taken`, node.offset);
    }
    const value = this.compile(node.value, scope);
    const body = this.compile(node.body, new Map(scope).set(node.name, value));
    return {
      type: body.type,
      isInteger: body.isInteger,
      evaluate(state) {
        new EvaluationContext("let", node.offset, state.budget).consumeBudget(1);
        return body.evaluate({ ...state, variables: new Map(state.variables).set(node.name, value.evaluate(state)) });
      },
    };
  }

  #compileConditional(node: NodeOfKind<"conditional">, scope: Scope): CompiledExpression {
    const condition = this.compile(node.condition, scope);
    const [consequent, alternate] = [this.compile(node.consequent, scope), this.compile(node.alternate, scope)];
    const subject = "the condition";
    checkType(new EvaluationContext(subject, node.offset, { left: 0 }), "boolean", condition.type);
    return {
      type: unifyTypes([consequent, alternate]),
      isInteger: consequent.isInteger && alternate.isInteger,
      evaluate(state) {
        const context = new EvaluationContext(subject, node.offset, state.budget);
        context.consumeBudget(1);
        return (context.toBoolean(condition.evaluate(state)) ? consequent : alternate).evaluate(state);
      },
    };
  }

  #compileCall(node: NodeOfKind<"call" | "method" | "operation">, scope: Scope): CompiledExpression {
    const subject = node.kind === "operation" ? `"${node.operator}"` : `${node.name}()`;
    const builtin = node.kind === "operation" ? getOperator(node) : getBuiltin(node);
    const check = new EvaluationContext(subject, node.offset, { left: 0 });
    const receiverCount = node.kind === "method" ? 1 : 0;
    checkArgumentCount(check, builtin, node.operands.length - receiverCount, receiverCount);
    this.usesClock ||= builtin === functions.now;
    const operands = node.operands.map((operand, index) => {
      const expected = builtin.parameterTypes[index] ?? builtin.parameterTypes.at(-1) ?? "any";
      const operandScope = expected === "predicate" ? new Map([...scope, ...predicateScope]) : scope;
      return { ...this.compile(operand, operandScope), expected };
    });
    const overloadType = node.isOptional ? "any" : builtin.findOverloadType?.(operands.map(({ type }) => type));
    for (const { expected, type } of overloadType ? [] : operands) {
      if (expected !== "predicate") checkType(check, expected, type);
    }
    const integerOperands = operands.map(({ isInteger = false }) => isInteger);
    const compiled: CompiledExpression = {
      type: overloadType ?? (builtin.returnType === "either" ? unifyTypes(operands) : builtin.returnType),
      isInteger: builtin.isInteger === "operands" ? !integerOperands.includes(false) : builtin.isInteger,
      evaluate(state) {
        const context = new EvaluationContext(subject, node.offset, state.budget, state.now, integerOperands);
        context.consumeBudget(1 + operands.length);
        const bound = operands.map(({ evaluate, expected }) =>
          expected === "predicate" ? bindPredicate(evaluate, state) : () => evaluate(state),
        );
        return runBuiltin(builtin, context, bound as unknown as Operands, node.isOptional);
      },
    };
    // A misspelled time zone, date or duration is reported at admission, and not when its branch first runs.
    if (PARSERS.includes(builtin) && node.operands.every(({ kind }) => kind === "literal"))
      compiled.evaluate({ triggers: {}, variables: new Map(), budget: this.#constantBudget, now: 0 });
    return compiled;
  }
}

/** With `isOptional`, the result is nil if the first operand is. */
function runBuiltin(builtin: Builtin, context: EvaluationContext, operands: Operands, isOptional = false): Value {
  try {
    if (!isOptional) return builtin.run(context, operands);
    const target = operands[0]();
    return target === null ? null : builtin.run(context, operands.with(0, () => target) as unknown as Operands);
  } catch (error) {
    if (error instanceof RangeError) context.fail("got a value that is out of range");
    throw error;
  }
}

function bindPredicate(evaluate: CompiledExpression["evaluate"], state: EvaluationState): Operands[0] {
  const variables = new Map(state.variables);
  return (item = null, index = 0, accumulator) => {
    variables.set("#", item).set("#index", index);
    if (accumulator !== undefined) variables.set("#acc", accumulator);
    return evaluate({ ...state, variables });
  };
}

function getOperator({ operator, operands }: NodeOfKind<"operation">): Builtin {
  return ((operands.length === 1 && prefixOperators[operator]) || operators[operator]) as Builtin;
}

function getBuiltin({ kind, name, offset }: NodeOfKind<"call" | "method">): Builtin {
  const [builtins, noun] = kind === "method" ? [methods, "method"] : [functions, "function"];
  const builtin = Object.hasOwn(builtins, name) ? builtins[name] : undefined;
  if (builtin) return builtin;
  const hint = findSuggestion(name, Object.keys(builtins)) ?? `docs/formulas.md lists the ${noun}s`;
  throw new FormulaSourceError(`unknown ${noun} "${name}"; ${hint}`, offset);
}

function findSuggestion(name: string, known: readonly string[]): string | undefined {
  const match = findClosestMatch(name, known);
  return match && `did you mean ${match.includes("-") ? `$env["${match}"]` : match}?`;
}

function checkArgumentCount(context: EvaluationContext, builtin: Builtin, count: number, receiverCount: number): void {
  const parameterTypes = builtin.parameterTypes.slice(receiverCount);
  const { required = parameterTypes.length, isVariadic } = builtin;
  if (count >= required && (isVariadic || count <= parameterTypes.length)) return;
  const max =
    required < parameterTypes.length
      ? ` ${required + 1 < parameterTypes.length ? "to" : "or"} ${parameterTypes.length}`
      : "";
  const expected = isVariadic ? `at least ${required}` : `${required}${max}`;
  context.fail(`takes ${expected} argument${parameterTypes.length === 1 ? "" : "s"}, but got ${count}`);
}

function checkType(context: EvaluationContext, expected: ValueType, actual: ValueType): void {
  if (expected !== "any" && actual !== "any" && expected !== actual) context.throwTypeMismatch(expected, actual);
}

/** A nil beside another type is that type, since any trigger may be nil too. */
function unifyTypes(alternatives: readonly CompiledExpression[]): ValueType {
  const [type = "nil", other] = new Set(alternatives.map(({ type }) => type).filter((type) => type !== "nil"));
  return other ? "any" : type;
}
