import { ANNOTATIONS } from "../../engine/api/annotations.ts";
import { describePause, isPaused } from "../../engine/api/pause.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { defineCommand } from "../../engine/cli/command.ts";
import { writeStderr } from "../../engine/cli/output.ts";
import type { KubeClient } from "../../engine/kube/client.ts";
import { formatCount } from "../../engine/util/messages.ts";
import { connectToCluster } from "../cli/connect.ts";
import { CLUSTER_FLAGS, parseDurationWithUnit, parseReplicas } from "../cli/flags.ts";
import { formatObjectName } from "../cluster/objects.ts";
import { applyAnnotationChanges, SELECTION_FLAGS, selectObjects } from "../cluster/pause.ts";
import { findControllers, getScalingOwner } from "../cluster/scaled-by.ts";

const MAX_DURATION_MS = 365 * 86_400_000;

function parsePauseEnd(text: string | undefined, now: number): string | undefined {
  if (text === undefined) return undefined;
  const durationMs = parseDurationWithUnit(text);
  if (!durationMs || durationMs > MAX_DURATION_MS)
    throw new Error(`--for takes a duration such as 30m, up to 365d, not "${text}"`);
  return new Date(Math.ceil((now + durationMs) / 1000) * 1000).toISOString().replace(".000Z", "Z");
}

async function warnOfKedaObjects(kube: KubeClient, objects: ScalableObject[]): Promise<void> {
  const controllers = await findControllers(kube);
  const { length } = objects.filter((object) => getScalingOwner(object, controllers, Date.now()).scaledBy === "keda");
  if (length === 0) return;
  writeStderr(`warning: KEDA scales ${formatCount(length, "object")} and ignores --for: run kubectl keda resume\n`);
}

export default defineCommand({
  meta: { description: "Stop scaling until resumed. It sets KEDA's own annotations, so it works on KEDA too." },
  args: {
    ...SELECTION_FLAGS,
    replicas: { type: "string", valueHint: "N", description: "Go to this count first, and stay there" },
    for: { type: "string", valueHint: "TIME", description: "Resume after this time, such as 1h; needs keda-ts" },
    reason: { type: "string", valueHint: "TEXT", description: "Shown by get and explain; resume can select by it" },
    ...CLUSTER_FLAGS,
  },
  examples: [
    "kubectl keda pause orders",
    "kubectl keda pause orders --replicas 0",
    'kubectl keda pause -A --for 1h --reason "broker upgrade"',
  ],
  async run({ args }): Promise<number> {
    const replicas = parseReplicas(args.replicas);
    const until = parsePauseEnd(args.for, Date.now());
    const connection = connectToCluster(args);
    const objects = await selectObjects(connection, args);
    const isBulk = args.name.length === 0;
    const job = objects.find(({ kind }) => kind === "ScaledJob");
    if (job && !isBulk && replicas !== undefined)
      throw new Error(`${formatObjectName(job)} has no replicas to set: drop --replicas`);
    if (until) await warnOfKedaObjects(connection.kube, objects);

    return applyAnnotationChanges(connection, objects, args, (object) => {
      // Otherwise the end of this pause would resume what someone else has paused.
      if (isBulk && isPaused(object)) return { outcome: `was already paused${describePause(object)}` };
      const isPinned = replicas !== undefined && object.kind === "ScaledObject";
      const annotations = {
        [ANNOTATIONS.paused]: isPinned ? null : "true",
        [ANNOTATIONS.pausedReplicas]: isPinned ? String(replicas) : null,
        [ANNOTATIONS.pausedUntil]: until ?? null,
        [ANNOTATIONS.pauseReason]: args.reason || null,
      };
      const end = until ? ` until ${until}` : "";
      if (object.kind === "ScaledJob")
        return { annotations, outcome: `paused${end}; running Jobs finish, and no new ones start` };
      return {
        annotations,
        outcome: `paused at ${isPinned ? formatCount(replicas, "replica") : "its current count"}${end}`,
      };
    });
  },
});
