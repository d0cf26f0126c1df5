import { expect, test } from "bun:test";
import { createResourceScaler } from "./scaler.ts";

async function readText(text, overrides = {}, secretNamespace = undefined) {
  const getData = async (namespace) => (namespace === "shop" ? { jobs: text } : undefined);
  const context: any = {
    owner: { namespace: "shop" },
    secrets: { getSecret: getData, getConfigMap: getData, secretNamespace },
  };
  const values: any = {
    resourceKind: "Secret",
    resourceName: "load",
    key: "jobs",
    format: "number",
    valueType: "float64",
    ...overrides,
  };
  return createResourceScaler(values, context)
    .read(undefined)
    .then(
      ({ value }) => value,
      ({ message }) => message,
    );
}

const SOURCE = "key jobs of Secret shop/load";

test.each([
  [" 2.5\n", {}, 2.5],
  ["2.9", { valueType: "int64" }, 2],
  ["1Ki", { valueType: "quantity" }, 1024],
  ["5 jobs", { resourceKind: "ConfigMap" }, 5],
  ["5password", {}, `${SOURCE} is not a number`],
  ["", {}, `${SOURCE} is not a number`],
  ["1", { key: "constructor" }, "Secret shop/load has no key constructor"],
  ['{"queues": [{"size": "250m"}]}', { format: "json", valueLocation: "queues.0.size" }, 0.25],
  ['{"size": null}', { format: "json", valueLocation: "size" }, `${SOURCE} has no number at size`],
  ["{}", { format: "json", valueLocation: "size" }, `${SOURCE} has nothing at size`],
  ["password", { format: "json", valueLocation: "size" }, `${SOURCE} is not JSON`],
  ["queues:\n- size: 4", { format: "yaml", valueLocation: "queues.0.size" }, 4],
  ["size: password", { format: "yaml", valueLocation: "size" }, `${SOURCE} has no number at size`],
  ["size: [password", { format: "yaml", valueLocation: "size" }, `${SOURCE} is not YAML`],
])("%j with %j is %j", async (text, overrides, expected) => {
  expect(await readText(text, overrides)).toBe(expected);
});

test("restricted Secret access denies a Secret, and not a ConfigMap", async () => {
  expect(await readText("1", {}, "keda")).toBe("Secret access is restricted to namespace keda");
  expect(await readText("1", { resourceKind: "ConfigMap" }, "keda")).toBe(1);
});
