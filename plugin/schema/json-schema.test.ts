import { expect, test } from "bun:test";
import { globSync, readFileSync } from "node:fs";
import Ajv from "ajv";
import { loadAll } from "js-yaml";
import { findTrigger, loadAllTriggers } from "../../engine/triggers/registry.ts";
import { buildJsonSchemas } from "./json-schema.ts";

const ajv = new Ajv({ strict: false, validateFormats: false, allErrors: true });
const validators = new Map([...buildJsonSchemas().values()].map((schema) => [schema.title, ajv.compile(schema)]));

function listErrors(object) {
  const validate = validators.get(object.kind);
  validate(object);
  return (validate.errors ?? [])
    .filter(({ keyword }) => keyword !== "if")
    .map(({ instancePath, keyword }) => `${instancePath} ${keyword}`);
}

const buildObject = (trigger, spec = {}) => ({
  apiVersion: "keda.sh/v1alpha1",
  kind: "ScaledObject",
  metadata: { name: "app" },
  spec: { scaleTargetRef: { name: "app" }, triggers: [trigger], ...spec },
});

test("every type's example is valid", () => {
  const errors = loadAllTriggers().flatMap(({ type, example: { metadata } }) =>
    listErrors(buildObject({ type, metadata })).map((error) => `${type}: ${error}`),
  );
  expect(errors).toEqual([]);
});

test("the example manifests are valid", () => {
  const objects = globSync(`${import.meta.dirname}/../../manifests/examples/**/*.yaml`)
    .flatMap((path) => loadAll(readFileSync(path, "utf8")))
    .filter((object) => validators.has(object?.kind));
  expect(new Set(objects.map(({ kind }) => kind))).toEqual(
    new Set(["ScaledObject", "ScaledJob", "TriggerAuthentication"]),
  );
  expect(objects.flatMap(listErrors)).toEqual([]);
});

const rabbitmq = { queueName: "orders", mode: "QueueLength", value: "10" };

test.each([
  [{ type: "rabbit", metadata: {} }, "/type enum"],
  [{ type: "rabbitmq", metadata: { ...rabbitmq, queuename: "a" } }, "/metadata additionalProperties"],
  [{ type: "rabbitmq", metadata: { ...rabbitmq, mode: "Length" } }, "/metadata/mode enum"],
  [{ type: "rabbitmq", metadata: { ...rabbitmq, value: "ten" } }, "/metadata/value pattern"],
  [{ type: "rabbitmq", metadata: { ...rabbitmq, useRegex: "yes" } }, "/metadata/useRegex pattern"],
  [{ type: "prometheus", metadata: { serverAddress: "http://prom", threshold: "1" } }, "/metadata required"],
])("%j is rejected at %s", (trigger, expected) => {
  expect(listErrors(buildObject(trigger))).toEqual([`/spec/triggers/0${expected}`]);
});

test("a misspelled field is rejected", () => {
  const object = buildObject({ type: "rabbitmq", metadata: rabbitmq }, { maxReplicas: 3 });
  expect(listErrors(object)).toEqual(["/spec additionalProperties"]);
});

test("a key with the type's keyPrefix is valid", () => {
  const { example, keyPrefix } = findTrigger("sumologic");
  const metadata = { ...example.metadata, [`${keyPrefix}A`]: "metric=cpu" };
  expect(listErrors(buildObject({ type: "sumologic", metadata }))).toEqual([]);
});
