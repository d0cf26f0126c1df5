import { z } from "zod";
import { authenticationRef, conditionSchema, type KedaObject } from "./common.ts";

/** Not one of KEDA's types, so KEDA's CRD rejects it in a subscription. */
export const SCALED_EVENT_TYPE = "keda-ts.scaledobject.scaled.v1";

const SCALABLE_CHANGES = {
  Ready: "ready",
  CheckFailed: "failed",
  UpdateFailed: "failed",
  Deleted: "removed",
  Paused: "paused",
  Unpaused: "unpaused",
};
const CLEANUP_CHANGES = { Started: "started", Completed: "completed", Failed: "failed" };
const AUTHENTICATION_CHANGES = { Added: "created", Updated: "updated", Deleted: "removed" };

function listEventTypes(reasonPrefix: string, subject: string, changes: object): [string, string][] {
  return Object.entries(changes).map(([suffix, change]) => [reasonPrefix + suffix, `keda.${subject}.${change}.v1`]);
}

/** KEDA's types, by the reason of the Kubernetes Event that each accompanies. */
export const EVENT_TYPES_BY_REASON: ReadonlyMap<string, string> = new Map([
  ...listEventTypes("ScaledObject", "scaledobject", SCALABLE_CHANGES),
  ...listEventTypes("ScaledJob", "scaledjob", SCALABLE_CHANGES),
  ...listEventTypes("ScaledJobRolloutCleanup", "scaledjob.rolloutcleanup", CLEANUP_CHANGES),
  ...["TriggerAuthentication", "ClusterTriggerAuthentication"].flatMap((kind) =>
    listEventTypes(kind, `authentication.${kind.toLowerCase()}`, AUTHENTICATION_CHANGES),
  ),
]);

const eventTypes = z.array(z.enum([...new Set(EVENT_TYPES_BY_REASON.values()), SCALED_EVENT_TYPE])).optional();

export const cloudEventSourceSpec = z.object({
  clusterName: z.string().optional().describe("In each event's source and subject. Default: --k8s-cluster-name."),
  destination: z.object({
    http: z.object({ uri: z.string().describe("The URL to which each event is posted.") }).optional(),
    azureEventGridTopic: z.object({ endpoint: z.string().describe("The topic's endpoint.") }).optional(),
  }),
  authenticationRef: authenticationRef.optional().describe("For Event Grid: accessKey, or an azure-workload identity."),
  eventSubscription: z
    .object({
      includedEventTypes: eventTypes.describe("Send only these types."),
      excludedEventTypes: eventTypes.describe("Send all types but these."),
    })
    .optional(),
});

export const cloudEventSourceStatus = z.object({ conditions: z.array(conditionSchema).optional() });

export type CloudEventSource = KedaObject<
  "CloudEventSource" | "ClusterCloudEventSource",
  z.infer<typeof cloudEventSourceSpec>,
  z.infer<typeof cloudEventSourceStatus>
>;
