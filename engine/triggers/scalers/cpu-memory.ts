import { parseQuantity } from "../../api/quantity.ts";
import { defineTrigger, type TriggerDefinition } from "../definition.ts";
import { param } from "../parameters/param.ts";
import { parseInteger } from "../parameters/types.ts";

function defineResourceTrigger(name: "cpu" | "memory", unit: string, exampleQuantity: string): TriggerDefinition {
  const valueDoc = `The target per pod: a percentage of requests for metricType Utilization, a quantity such as ${exampleQuantity} for AverageValue.`;
  return defineTrigger({
    type: name,
    doc: `Scales on the ${name} that the workload's pods use, from metrics.k8s.io. It cannot scale from zero.`,
    scalerName: "cpuMemoryScaler",
    parameters: {
      value: param.string(valueDoc, { required: true }),
      containerName: param.string("Measure only this container."),
    },
    example: { metricType: "Utilization", metadata: { value: "70" } },

    rewrittenKeys: ["type"],
    getDeprecations({ metadata: { type } }) {
      if (type === undefined) return [];
      const message = "metadata.type has moved: on the trigger, write metricType:";
      return [{ key: "type", message, value: type, rewrite: { remove: ["type"], metricType: type.trim() } }];
    },

    validate({ value = "1" }, { trigger: { metricType }, report }) {
      if (metricType !== "Utilization" && metricType !== "AverageValue") {
        report("error", ["metricType"], `a ${name} trigger needs metricType: Utilization or AverageValue`);
      } else if (metricType === "Utilization" && (parseInteger(value) ?? 0) <= 0) {
        report("error", "value", `value must be a whole percentage above 0 with no sign, such as "70"`);
      } else if (metricType === "AverageValue" && (parseQuantity(value) ?? 0) <= 0) {
        report("error", "value", `value must be a quantity above 0, such as ${exampleQuantity}`);
      }
    },

    getMetricSpec: ({ value, containerName }, { metricType }) => ({
      name,
      target: parseQuantity(value) ?? 0,
      description: containerName ? `${name} of container ${containerName}` : name,
      unit: metricType === "Utilization" ? "%" : unit,
      resource: { name, container: containerName },
    }),
  });
}

export const cpu: TriggerDefinition = defineResourceTrigger("cpu", "cores", "500m");
export const memory: TriggerDefinition = defineResourceTrigger("memory", "bytes", "512Mi");
