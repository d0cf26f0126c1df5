import { ANNOTATIONS } from "../../engine/api/annotations.ts";
import { PAUSE_ANNOTATIONS } from "../../engine/api/pause.ts";
import { defineCommand } from "../../engine/cli/command.ts";
import { connectToCluster } from "../cli/connect.ts";
import { CLUSTER_FLAGS } from "../cli/flags.ts";
import { applyAnnotationChanges, SELECTION_FLAGS, selectObjects } from "../cluster/pause.ts";

const DIRECTION_ANNOTATIONS = [ANNOTATIONS.pausedScaleIn, ANNOTATIONS.pausedScaleOut];

export default defineCommand({
  meta: {
    description:
      "Start scaling again. For a NAME it also removes paused-scale-in and paused-scale-out, which pause never sets.",
  },
  args: {
    ...SELECTION_FLAGS,
    reason: { type: "string", valueHint: "TEXT", description: "Only those that were paused with this reason" },
    ...CLUSTER_FLAGS,
  },
  examples: ["kubectl keda resume orders", 'kubectl keda resume -A --reason "broker upgrade"'],
  async run({ args }): Promise<number> {
    const connection = connectToCluster(args);
    const keys = [...PAUSE_ANNOTATIONS, ...(args.name.length > 0 ? DIRECTION_ANNOTATIONS : [])];
    return applyAnnotationChanges(connection, await selectObjects(connection, args), args, ({ metadata }) => {
      const present = keys.filter((key) => metadata.annotations?.[key] !== undefined);
      if (present.length === 0) return { outcome: "was not paused" };
      if (args.reason !== undefined && metadata.annotations?.[ANNOTATIONS.pauseReason] !== args.reason)
        return { outcome: "stays paused, for another reason" };
      return { annotations: Object.fromEntries(present.map((key) => [key, null])), outcome: "resumed" };
    });
  },
});
