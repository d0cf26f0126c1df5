// JSON Schemas (draft 7) for editors and kubeconform: each CRD's fields, and the metadata of each trigger type.
import { getKeys } from "../../engine/admission/rules/trigger-keys.ts";
import { CRDS } from "../../engine/api/crds.ts";
import type { Parameter, TriggerDefinition } from "../../engine/triggers/definition.ts";
import { KEDA_TRIGGER_TYPES } from "../../engine/triggers/keda-types.ts";
import * as types from "../../engine/triggers/parameters/types.ts";
import { getSources } from "../../engine/triggers/parse.ts";
import { loadAllTriggers, TRIGGER_TYPES } from "../../engine/triggers/registry.ts";

interface SchemaNode {
  properties?: Record<string, SchemaNode>;
  items?: SchemaNode;
  [keyword: string]: unknown;
}

interface CrdSpec {
  group: string;
  names: { kind: string };
  versions: { name: string; schema: { openAPIV3Schema: SchemaNode } }[];
}

const INTEGER_PATTERN = "^\\s*([+-]?\\d+)?\\s*$";
const NUMBER_PATTERN = "^\\s*([+-]?[\\d.]+([eE][+-]?\\d+)?)?\\s*$";
const VALUE_KEYWORDS = new Map<unknown, SchemaNode>([
  [types.boolean, { examples: ["true", "false"], pattern: "^\\s*([01tTfF]|true|True|TRUE|false|False|FALSE)?\\s*$" }],
  ...[types.integer, types.nonNegativeInteger, types.positiveInteger].map(
    (type) => [type, { pattern: INTEGER_PATTERN }] as const,
  ),
  ...[types.number, types.positiveNumber].map((type) => [type, { pattern: NUMBER_PATTERN }] as const),
]);

function buildParameterSchema(key: string, { type, doc, deprecated, default: defaultValue }: Parameter): SchemaNode {
  if (key.endsWith("FromEnv"))
    return { type: "string", description: `The container variable that holds this value: ${doc}` };
  const choices = types.ENUM_CHOICES.get(type);
  const values = choices ? { enum: choices } : VALUE_KEYWORDS.get(type);
  return { type: "string", description: doc, default: defaultValue, deprecationMessage: deprecated, ...values };
}

function buildMetadataSchema(definition: TriggerDefinition): SchemaNode {
  const { parameters, rewrittenKeys = [], openMetadata, keyPrefix, doc } = definition;
  const oldKeys = ["metricName", ...rewrittenKeys].map((key) => [key, { doNotSuggest: true }]);
  const keys = [...getKeys(definition)].map(([key, parameter]) => [key, buildParameterSchema(key, parameter)]);
  const isAlwaysRequired = (parameter: Parameter): boolean =>
    Boolean(parameter.required) && !parameter.aliases && getSources(parameter).join() === "metadata";
  // A rewrite of an old key may supply a required one.
  const required =
    rewrittenKeys.length > 0 ? [] : Object.entries(parameters).filter(([, item]) => isAlwaysRequired(item));
  return {
    description: doc,
    properties: Object.fromEntries([...oldKeys, ...keys]),
    ...(keyPrefix && { patternProperties: { [`^${keyPrefix.replaceAll(".", "\\.")}`]: { type: "string" } } }),
    required: required.map(([key]) => key),
    additionalProperties: openMetadata ?? false,
  };
}

/** Rejects unknown fields, as kubectl's strict validation does. */
function closeObjects(node: SchemaNode): SchemaNode {
  const { properties, items, ...keywords } = node;
  if (items) return { ...keywords, items: closeObjects(items) };
  if (!properties) return keywords;
  return {
    ...keywords,
    properties: Object.fromEntries(Object.entries(properties).map(([key, child]) => [key, closeObjects(child)])),
    additionalProperties: node["x-kubernetes-preserve-unknown-fields"] === true,
  };
}

function addTriggerTypes(trigger: SchemaNode): void {
  const typeNames = [...new Set([...TRIGGER_TYPES, ...KEDA_TRIGGER_TYPES])].sort();
  Object.assign(trigger.properties?.type ?? {}, { enum: typeNames });
  trigger.allOf = loadAllTriggers().map((definition) => ({
    if: { properties: { type: { const: definition.type } }, required: ["type"] },
    // biome-ignore lint/suspicious/noThenProperty: a JSON Schema keyword
    then: { properties: { metadata: buildMetadataSchema(definition) } },
  }));
}

/** Returns each schema by its path, which has the layout of kubeconform's CRD catalogs. */
export function buildJsonSchemas(): Map<string, SchemaNode> {
  const specs = CRDS.map(({ spec }) => spec as unknown as CrdSpec).filter(({ group }) => group.endsWith("keda.sh"));
  return new Map(
    specs.flatMap(({ group, names: { kind }, versions }) =>
      versions.map(({ name: version, schema: { openAPIV3Schema } }) => {
        const schema = closeObjects(openAPIV3Schema);
        const trigger = schema.properties?.spec?.properties?.triggers?.items;
        if (trigger) addTriggerTypes(trigger);
        Object.assign(schema.properties ?? {}, { apiVersion: { const: `${group}/${version}` }, kind: { const: kind } });
        const path = `${group}/${kind.toLowerCase()}_${version}.json`;
        return [path, { $schema: "http://json-schema.org/draft-07/schema#", title: kind, ...schema }] as const;
      }),
    ),
  );
}
