import type { V1ManagedFieldsEntry, V1ObjectMeta, V1OwnerReference } from "@kubernetes/client-node";
import { z } from "zod";

export const KEDA_GROUP = "keda.sh";
export const KEDA_API_VERSION = "keda.sh/v1alpha1";

export type OwnerReference = V1OwnerReference;
export type ManagedFields = Omit<V1ManagedFieldsEntry, "time" | "fieldsV1"> & {
  time?: string;
  fieldsV1?: Record<string, unknown>;
};

/** client-node types timestamps as Date, but they are strings in the JSON that KubeClient returns. */
export interface ObjectMeta extends Omit<V1ObjectMeta, "creationTimestamp" | "deletionTimestamp" | "managedFields"> {
  name: string;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  managedFields?: ManagedFields[];
}

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
}

export interface KedaObject<Kind extends string, Spec, Status> extends KubeObject {
  kind: Kind;
  spec: Spec;
  status?: Status;
}

export const countSchema = z.int32().min(0);

const authenticationKind = z.enum(["TriggerAuthentication", "ClusterTriggerAuthentication"]);
export const authenticationRef = z.object({
  name: z.string().describe("Name of the object."),
  kind: authenticationKind.optional().describe("Default TriggerAuthentication."),
});

export const triggerSchema = z.object({
  type: z.string().min(1).describe("The kind of event source, such as rabbitmq."),
  name: z.string().optional().describe("Labels the trigger in metrics, and names it in a formula."),
  metadata: z.record(z.string(), z.string()).describe("The parameters of this trigger type."),
  metricType: z.string().optional().describe("AverageValue (default), Value, or for cpu and memory Utilization."),
  useCachedMetrics: z.boolean().optional().describe("Read only every pollingInterval, even while the workload runs."),
  authenticationRef: authenticationRef.optional().describe("Where the trigger's credentials come from."),
});
export type Trigger = z.infer<typeof triggerSchema>;

export const conditionSchema = z.object({
  type: z.string(),
  status: z.string(),
  reason: z.string().optional(),
  message: z.string().optional(),
});
export type Condition = z.infer<typeof conditionSchema>;

/** The status fields that ScaledObject and ScaledJob have in common. */
export const scalableStatus = {
  conditions: z.array(conditionSchema).optional(),
  lastActiveTime: z.string().meta({ format: "date-time" }).optional(),
  externalMetricNames: z.array(z.string()).optional(),
  triggersActivity: z.record(z.string(), z.object({ isActive: z.boolean().optional() })).optional(),
  triggersTypes: z.string().optional(),
  authenticationsTypes: z.string().optional(),
};

export function findCondition(object: { status?: { conditions?: Condition[] } }, type: string): Condition | undefined {
  return object.status?.conditions?.find((condition) => condition.type === type);
}
