import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { checkValueLocation } from "../../parameters/store-parameters.ts";
import { defineParameterType } from "../../parameters/types.ts";

const objectName = defineParameterType("the name of an object in the same namespace", (input) =>
  /^[a-z\d][a-z\d.-]{0,252}$/.test(input) ? input : undefined,
);

export const kubernetesResource: TriggerDefinition = defineTrigger({
  type: "kubernetes-resource",
  doc: "Scales on a number in a ConfigMap or Secret in the object's namespace.",
  parameters: {
    resourceKind: param.enum(
      ["ConfigMap", "Secret"],
      "A Secret cannot be read if the chart value `rbac.restrictSecretAccess` is set.",
      { required: true },
    ),
    resourceName: param.custom(objectName, "The object's name.", { required: true }),
    key: param.string("The key in its `data`.", { required: true }),
    format: param.enum(["number", "json", "yaml"], "The format of the key's value.", { default: "number" }),
    valueLocation: param.string("The number's path: GJSON for `json`, keys separated by dots for `yaml`."),
    valueType: param.enum(["float64", "int64", "quantity"], "`int64` truncates; `quantity` accepts `250m` or `1Gi`.", {
      default: "float64",
    }),
    ...defineTargetParameters("targetValue", "activationTargetValue", { required: true }),
  },
  example: { metadata: { resourceKind: "ConfigMap", resourceName: "load", key: "jobs", targetValue: "10" } },

  validate({ format, valueLocation }, validation) {
    const { report } = validation;
    if (format === "number" && valueLocation)
      report("error", "valueLocation", "valueLocation needs format json or yaml");
    if (format && format !== "number" && !valueLocation)
      report("error", "format", `format ${format} needs valueLocation`);
    if (format === "json") checkValueLocation(valueLocation, validation);
  },

  // Reads are served by the controller's cache, which a watch invalidates.
  getMetricSpec: ({ resourceKind, resourceName, key }) => ({
    name: `${resourceKind.toLowerCase()}-${resourceName}-${key}`,
    description: `key ${key} of ${resourceKind} ${resourceName}`,
    defaultPollIntervalMs: 1000,
  }),

  createScaler: async (values, context) => (await import("./scaler.ts")).createResourceScaler(values, context),
});
