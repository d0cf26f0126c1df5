// Resolves a trigger's credentials, parses it and creates its session, for both the controller and `--probe`.
import type { Trigger } from "../api/common.ts";
import type { ScalableObject } from "../api/scalable.ts";
import type { PodSpec } from "../api/workloads.ts";
import { CloudCredentials } from "../credentials/cloud/credentials.ts";
import type { CredentialSources } from "../credentials/resolution.ts";
import { findBlockingProblem } from "../util/severity.ts";
import type { MetricSpec, ScalerContext, TriggerDefinition } from "./definition.ts";
import { getOwnerSettings } from "./owner-settings.ts";
import { parseTrigger, resolveMetadata } from "./parse.ts";
import { findTrigger } from "./registry.ts";
import { type ResolvedCredentials, resolveCredentials } from "./resolve-credentials.ts";
import { TriggerSession } from "./session.ts";

export interface OpenOptions
  extends Pick<ScalerContext, "pollingIntervalMs" | "requestPoll" | "getOwnerAnnotations" | "isMeasuringRates"> {
  sources: CredentialSources;
  podSpec: PodSpec | undefined;
  previouslyResolved: ReadonlySet<string>;
}

/** Has either `error` or `session`. The session connects on its first read, so an unused one needs no `close`. */
export type OpenedTrigger = {
  resolved: ResolvedCredentials;
  error?: string;
  session?: TriggerSession;
  metric?: MetricSpec;
};

/** `trigger.type` must be in the registry. */
export async function openTrigger(
  object: ScalableObject,
  trigger: Trigger,
  options: OpenOptions,
): Promise<OpenedTrigger> {
  const { sources, podSpec, previouslyResolved, ...polling } = options;
  const { namespace = "", name } = object.metadata;
  const containerName = (object.kind === "ScaledJob" ? object.spec : object.spec.scaleTargetRef).envSourceContainerName;
  const request = { namespace, trigger, podSpec, containerName, previouslyResolved };
  const resolved = await resolveCredentials(request, sources);
  const definition = findTrigger(trigger.type) as TriggerDefinition;
  const parsed = parseTrigger(definition, trigger, getOwnerSettings(object), resolved.credentials);
  const error = resolved.error ?? findBlockingProblem(parsed.problems)?.message;
  if (error) return { resolved, error };
  const session = new TriggerSession(definition, parsed, {
    ...polling,
    owner: { kind: object.kind, namespace, name },
    metadata: resolveMetadata(trigger, resolved.credentials),
    credentials: new CloudCredentials(resolved.credentials.identity, namespace, sources.policy),
    timeoutMs: sources.policy.timeoutMs,
    allowLinkLocal: sources.policy.allowLinkLocal,
    kube: sources.kube,
    secrets: sources.secrets,
  });
  return { resolved, session, metric: parsed.metric };
}
