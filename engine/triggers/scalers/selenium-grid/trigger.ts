import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { checkTls } from "../../parameters/tls-parameters.ts";
import { parameters } from "./parameters.ts";

export const seleniumGrid: TriggerDefinition = defineTrigger({
  type: "selenium-grid",
  doc: "Scales Selenium nodes on the running sessions, plus the nodes that queued requests need. The target is 1.",
  parameters,
  example: {
    metadata: { url: "http://selenium-hub.shop.svc:4444/graphql", browserName: "chrome", platformName: "linux" },
  },
  validate({ authType }, validation) {
    if (authType)
      validation.markUnused([/^basic$/i.test(authType) ? "accessToken" : "password"], "authType selects another login");
    checkTls(validation);
  },
  getMetricSpec: ({ browserName, browserVersion, platformName }) => ({
    name: ["selenium-grid", browserName, browserVersion, platformName].filter(Boolean).join("-"),
    description: `the demand for ${browserName ?? "Selenium"} nodes`,
    unit: "nodes",
    target: 1,
    isBacklog: true,
    defaultPollIntervalMs: 5000,
    readsPerSecond: 10,
  }),
  createScaler: async (values, context) => (await import("./scaler.ts")).createGridScaler(values, context),
});
