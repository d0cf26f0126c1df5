// No message quotes the object's data, and parser errors are replaced because they do.
import { parseQuantity } from "../../../api/quantity.ts";
import { hasStatus } from "../../../kube/client.ts";
import { type DataKind, describeRestriction, type SecretData } from "../../../kube/secret-reader.ts";
import { TriggerError } from "../../../util/errors.ts";
import { getErrorMessage } from "../../../util/messages.ts";
import { compileJsonPath, getChild } from "../../clients/gjson.ts";
import type { Scaler, ScalerContext } from "../../definition.ts";

interface ResourceValues {
  resourceKind: DataKind;
  resourceName: string;
  key: string;
  format: "number" | "json" | "yaml";
  valueLocation: string | undefined;
  valueType: "float64" | "int64" | "quantity";
}

const LEADING_NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?/i;
const MAX_NUMBER_LENGTH = 400;

async function selectValue(text: string, { format, valueLocation = "" }: ResourceValues): Promise<unknown> {
  if (format === "number") return text;
  if (format === "json") return compileJsonPath(valueLocation)(JSON.parse(text));
  return valueLocation.split(".").reduce(getChild, (await import("js-yaml")).load(text));
}

function parseText(text: string, { resourceKind, format, valueType }: ResourceValues): number | undefined {
  if (text.length > MAX_NUMBER_LENGTH) return undefined;
  if (valueType === "quantity" || format === "json") return parseQuantity(text);
  // KEDA ignores text after the number. For a Secret, that would publish the leading digits of a password.
  const [digits] = LEADING_NUMBER.exec(text) ?? [];
  return digits && (digits === text || resourceKind === "ConfigMap") ? Number(digits) : undefined;
}

async function parseValue(text: string, values: ResourceValues, source: string): Promise<number> {
  const { format, valueLocation, valueType } = values;
  const createError = (problem: string): TriggerError =>
    new TriggerError("invalid-response", `${source} ${problem}`, {
      remediation: "check format, valueLocation and valueType",
    });
  const selected = await selectValue(text, values).catch(() => {
    throw createError(`is not ${format.toUpperCase()}`);
  });
  if (selected === undefined) throw createError(`has nothing at ${valueLocation}`);
  const value = typeof selected === "string" ? parseText(selected.trim(), values) : selected;
  if (typeof value !== "number" || !Number.isFinite(value))
    throw createError(valueLocation ? `has no number at ${valueLocation}` : "is not a number");
  return valueType === "int64" && format !== "yaml" ? Math.trunc(value) : value;
}

async function getData(
  { secrets, owner: { namespace } }: ScalerContext,
  { resourceKind: kind, resourceName: name }: ResourceValues,
): Promise<SecretData> {
  if (!secrets) throw new TriggerError("invalid-config", `this trigger reads a ${kind}, so it needs a cluster`);
  if (describeRestriction(secrets, kind, namespace)) {
    const remediation = "use a ConfigMap, or set the chart value rbac.restrictSecretAccess to false";
    throw new TriggerError("policy", `Secret access is restricted to namespace ${secrets.secretNamespace}`, {
      remediation,
    });
  }
  const data = await secrets[`get${kind}`](namespace, name).catch((error: unknown) => {
    const code = hasStatus(error, 403) ? "forbidden" : "unavailable";
    throw new TriggerError(code, `could not get ${kind} ${namespace}/${name}: ${getErrorMessage(error)}`);
  });
  if (!data) throw new TriggerError("not-found", `${kind} ${namespace}/${name} does not exist`);
  return data;
}

export function createResourceScaler(values: ResourceValues, context: ScalerContext): Scaler {
  const { resourceKind, resourceName, key } = values;
  const object = `${resourceKind} ${context.owner.namespace}/${resourceName}`;
  let latest: { text: string; value: Promise<number> } | undefined;
  return {
    endpoint: "the API server",
    async read() {
      const data = await getData(context, values);
      if (!Object.hasOwn(data, key)) throw new TriggerError("not-found", `${object} has no key ${key}`);
      const text = data[key] as string;
      // The value may be 1 MiB of YAML, which is too slow to parse on every poll.
      if (latest?.text !== text) latest = { text, value: parseValue(text, values, `key ${key} of ${object}`) };
      return { value: await latest.value, details: [{ label: "read from", value: object }] };
    },
    close() {},
  };
}
