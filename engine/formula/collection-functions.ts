// The functions that also take maps or text, and those that sort.
import { getElement } from "./operators.ts";
import { type Builtin, defineBuiltin, type EvaluationContext, type Operand, type Value } from "./values.ts";

/** As in Go, a key that no item has gives an empty list. */
class Groups extends Map<Value, Value> {
  override get(key: Value): Value {
    return super.get(key) ?? [];
  }
}

function defineMapFunction(apply: (map: Map<Value, Value>) => Value[]): Builtin {
  return defineBuiltin(["map"], "list", (context, [operand]) => {
    const map = context.toInstance(operand(), Map<Value, Value>, "map");
    context.consumeBudget(map.size);
    return apply(map);
  });
}

function sortItems(context: EvaluationContext, list: Value, getKey: Operand, order: Value): Value[] {
  const direction = order === "asc" ? 1 : order === "desc" ? -1 : context.fail('takes the order "asc" or "desc"');
  return context
    .toList(list)
    .map((item, index) => ({ item, key: getKey(item, index) }))
    .sort((a, b) => direction * context.compareValues(a.key, b.key))
    .map(({ item }) => item);
}

export const collectionFunctions: Readonly<Record<string, Builtin>> = {
  len: {
    ...defineBuiltin(["list"], "number", (context, [operand]) => {
      const value = operand();
      if (value instanceof Map) return value.size;
      return (typeof value === "string" ? [...context.toText(value)] : context.toList(value)).length;
    }),
    findOverloadType: ([type]) => (type === "map" || type === "text" ? "number" : undefined),
    isInteger: true,
  },
  get: defineBuiltin(["any", "any"], "any", (context, [operand, key]) => {
    const collection = operand();
    return collection === null ? null : (getElement(context, collection, key()) ?? null);
  }),
  keys: defineMapFunction((map) => [...map.keys()]),
  values: defineMapFunction((map) => [...map.values()]),
  toPairs: defineMapFunction((map) => [...map]),
  fromPairs: defineBuiltin(["list"], "map", (context, [list]) => {
    const pairs = context.toList(list()).map((pair) => context.toList(pair));
    return pairs.every(({ length }) => length === 2)
      ? new Map(pairs as [Value, Value][])
      : context.fail("needs pairs of a key and a value");
  }),
  groupBy: defineBuiltin(
    ["list", "predicate"],
    "map",
    (context, [list, getKey]) => new Groups(Map.groupBy(context.toList(list()), (item, index) => getKey(item, index))),
  ),
  sort: {
    parameterTypes: ["list", "text"],
    required: 1,
    returnType: "list",
    run: (context, [list, order = () => "asc"]) => sortItems(context, list(), (item) => item ?? null, order()),
  },
  sortBy: {
    parameterTypes: ["list", "predicate", "text"],
    required: 2,
    returnType: "list",
    run: (context, [list, getKey, order = () => "asc"]) => sortItems(context, list(), getKey, order()),
  },
};
