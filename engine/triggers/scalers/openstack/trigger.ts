import { defineHttpServiceTrigger } from "../../clients/http-service-trigger.ts";
import type { TriggerDefinition } from "../../definition.ts";
import { checkKeystoneLogin, getServiceConnection, metricParameters, swiftParameters } from "./parameters.ts";

const EXAMPLE_AUTH = {
  authURL: "https://keystone.example.com:5000/v3",
  appCredentialID: "CREDENTIAL_ID",
  appCredentialSecret: "CREDENTIAL_SECRET",
};

export const openstackMetric: TriggerDefinition = defineHttpServiceTrigger({
  type: "openstack-metric",
  doc: "Scales on the newest measure of an OpenStack Gnocchi metric. No measure in the last two periods is a failure.",
  parameters: metricParameters,
  example: {
    metadata: {
      metricsURL: "https://gnocchi.example.com:8041/v1/metric",
      metricID: "METRIC_ID",
      aggregationMethod: "mean",
      granularity: "300",
      threshold: "100",
    },
    auth: EXAMPLE_AUTH,
  },
  validate: (_, validation) => checkKeystoneLogin(validation),
  getMetricSpec: ({ metricID }) => ({ name: `openstack-metric-${metricID}`, description: `metric ${metricID}` }),
  getConnection: (values) => getServiceConnection(values.metricsURL, values),
  createReader: async (values) => (await import("./gnocchi.ts")).createMetricReader(values),
});

export const openstackSwift: TriggerDefinition = defineHttpServiceTrigger({
  type: "openstack-swift",
  doc: "Scales on the number of objects in an OpenStack Swift container. The four filters apply as KEDA documents them; KEDA 2.20 ignores them. A filtered count lists the container, up to 100,000 entries.",
  parameters: swiftParameters,
  example: { metadata: { containerName: "uploads", objectCount: "10" }, auth: EXAMPLE_AUTH },
  validate({ objectLimit }, validation) {
    checkKeystoneLogin(validation);
    if (objectLimit && !(Number(objectLimit) >= 1))
      validation.report("warning", "objectLimit", "objectLimit is ignored, because it is not a number above 0");
  },
  getMetricSpec: ({ containerName, objectPrefix }) => ({
    name: `openstack-swift-${containerName}${objectPrefix ? `-${objectPrefix}` : ""}`,
    description: `container ${containerName}`,
    unit: "objects",
    isBacklog: true,
  }),
  getConnection: (values) => getServiceConnection(values.swiftURL ?? values.authURL, values),
  createReader: async (values) => (await import("./swift.ts")).createSwiftReader(values),
});
