import type { Values } from "../../definition.ts";
import { httpAuthParameters } from "../../parameters/http-auth-parameters.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";

export const parameters = {
  url: param.url("The URL to request.", { required: true }),
  format: param.enum(
    ["json", "yaml", "xml", "prometheus"],
    "The response's format. Its size limit is 8 MiB for json, 1 MiB for yaml and xml, and 128 MiB for prometheus.",
    { default: "json" },
  ),
  valueLocation: param.string(
    "The location of the number or quantity: a GJSON path for json, keys joined by dots for yaml and xml, a series selector for prometheus.",
    { required: true },
  ),
  ...defineTargetParameters("targetValue", "activationTargetValue"),
  timeout: param.duration("The timeout of a read."),
  aggregateFromKubeServiceEndpoints: param.boolean(
    'Read every ready pod of the Service that `url` names as NAME.NAMESPACE, at the port in `url`. A Service in another namespace needs the label `share.keda-ts.dev/NAMESPACE: "true"`, with the namespace of this object.',
    { default: "false" },
  ),
  aggregationType: param.enum(["average", "sum", "max", "min"], "Combines the pods' values.", { default: "average" }),
  ...httpAuthParameters,
};

export type MetricsApiValues = Values<typeof parameters>;
