import { isLabelSelector } from "../../api/label-selector.ts";
import { API } from "../../api/paths.ts";
import { listInCluster } from "../clients/kubernetes.ts";
import { defineTrigger, type TriggerDefinition } from "../definition.ts";
import { defineTargetParameters, param } from "../parameters/param.ts";
import { defineParameterType } from "../parameters/types.ts";

type Pod = { spec?: { nodeName?: string }; status?: { phase?: string } };

const MAX_SELECTOR_LENGTH = 4096;

// Rejects common mistakes such as "app: web". The API server does the full validation.
const labelSelector = defineParameterType("a label selector such as app=web,tier in (a,b)", (input) =>
  input.length <= MAX_SELECTOR_LENGTH && isLabelSelector(input) ? input : undefined,
);

export const kubernetesWorkload: TriggerDefinition = defineTrigger({
  type: "kubernetes-workload",
  doc: "Scales on the number of pods in the object's namespace that match a selector and have not finished.",
  parameters: {
    podSelector: param.custom(labelSelector, "The pods to count.", { required: true }),
    ...defineTargetParameters("value", "activationValue", { doc: "The target number of pods per replica." }),
    groupByNode: param.boolean("Count the nodes that these pods run on.", { default: "false" }),
  },
  example: { metadata: { podSelector: "app=web", value: "4" } },

  // Not a backlog: the selector may match the workload's own pods.
  getMetricSpec: ({ podSelector, groupByNode }, _, { namespace }) => ({
    name: `workload-${namespace}`,
    description: `the selector ${podSelector}`,
    unit: groupByNode ? "nodes" : "pods",
  }),

  createScaler: async ({ podSelector, groupByNode }, context) => ({
    endpoint: "the API server",
    async read(signal) {
      const request = { api: API.Pod, namespace: context.owner.namespace, labelSelector: podSelector };
      const pods = await listInCluster<Pod>(context, request, signal);
      const unfinished = pods.filter(({ status }) => status?.phase !== "Succeeded" && status?.phase !== "Failed");
      const nodeCount = new Set(unfinished.flatMap(({ spec }) => spec?.nodeName || [])).size;
      const details = [
        { label: "pods", value: unfinished.length },
        { label: "finished pods, not counted", value: pods.length - unfinished.length },
        { label: "nodes", value: nodeCount },
      ];
      return { value: groupByNode ? nodeCount : unfinished.length, details };
    },
    close() {},
  }),
});
