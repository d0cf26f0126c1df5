import type { Values } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { defineParameterType } from "../../parameters/types.ts";

const hostPart = defineParameterType("a DNS name", (input) => /^[a-z\d-]+(\.[a-z\d-]+)*$/i.exec(input)?.[0]);
const required = { required: true } as const;
const from = ["auth"] as const;

export const parameters = {
  namespace: param.string("The metric's namespace, such as `SYS.ELB`.", required),
  metricName: param.string("The metric.", required),
  dimensionName: param.string("The dimension's name.", required),
  dimensionValue: param.string("The dimension's value.", required),
  ...defineTargetParameters("targetMetricValue", "activationTargetMetricValue", required),
  metricCollectionTime: param.positiveInteger("The length of the time range, in seconds.", { default: "300" }),
  metricFilter: param.enum(["average", "max", "min", "sum"], "How to aggregate a period.", { default: "average" }),
  metricPeriod: param.string("The length of a period in seconds, or 1 for raw data.", { default: "300" }),
  IdentityEndpoint: param.url("The IAM endpoint, whose catalog may list Cloud Eye.", { ...required, from }),
  ProjectID: param.auth("The project.", required),
  DomainID: param.auth("The account.", required),
  Region: param.custom(hostPart, "The region.", { ...required, from }),
  Cloud: param.custom(hostPart, "The domain of Cloud Eye, if the catalog has none.", {
    default: "myhuaweicloud.com",
    from,
  }),
  Domain: param.auth("Ignored: `Cloud` overrides it."),
  AccessKey: param.auth("The access key's ID.", required),
  SecretKey: param.secret("The secret access key.", required),
};

export type CloudEyeValues = Values<typeof parameters>;
