import { defineHttpServiceTrigger } from "../../clients/http-service-trigger.ts";
import type { TriggerDefinition } from "../../definition.ts";
import { parameters } from "./parameters.ts";

/** The first read also fetches the catalog. */
const REQUESTS_PER_READ = 3;

export const huaweiCloudeye: TriggerDefinition = defineHttpServiceTrigger({
  type: "huawei-cloudeye",
  doc: "Scales on the newest data point of a Huawei Cloud Eye metric. A time range without data is a failure.",
  parameters,
  example: {
    metadata: {
      namespace: "SYS.ELB",
      metricName: "mb_l7_qps",
      dimensionName: "lbaas_instance_id",
      dimensionValue: "LOAD_BALANCER_ID",
      targetMetricValue: "100",
    },
    auth: {
      IdentityEndpoint: "https://iam.example.com/v3",
      ProjectID: "PROJECT_ID",
      DomainID: "DOMAIN_ID",
      Region: "ap-southeast-1",
      AccessKey: "ACCESS_KEY",
      SecretKey: "SECRET_KEY",
    },
  },

  rewrittenKeys: ["minMetricValue"],
  getDeprecations({ metadata: { minMetricValue: value, activationTargetMetricValue } }) {
    if (value === undefined) return [];
    const key = "minMetricValue";
    if (activationTargetMetricValue) {
      const message = `${key} was replaced by activationTargetMetricValue, which is set: remove it`;
      return [{ key, message, rewrite: { remove: [key] } }];
    }
    const rewrite = { remove: [key], set: { activationTargetMetricValue: value } };
    return [{ key, message: `${key} was removed in KEDA 2.20: write activationTargetMetricValue:`, value, rewrite }];
  },

  getMetricSpec: ({ metricName }) => ({
    name: `huawei-cloudeye-${metricName}`,
    description: `Cloud Eye metric ${metricName}`,
  }),
  getConnection: ({ IdentityEndpoint: url }, { timeoutMs }) => ({
    url,
    requestTimeoutMs: timeoutMs,
    timeoutMs: timeoutMs * REQUESTS_PER_READ,
  }),
  createReader: async (values) => (await import("./reader.ts")).createCloudEyeReader(values),
});
