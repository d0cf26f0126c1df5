// Reads an object's triggers from this machine, with the controller's code.
import type { Trigger } from "../../engine/api/common.ts";
import { DEFAULT_POLLING_SECONDS, type ScalableObject } from "../../engine/api/scalable.ts";
import type { PollResult } from "../../engine/scaling/decision.ts";
import { openTrigger } from "../../engine/triggers/open-trigger.ts";
import { findTrigger } from "../../engine/triggers/registry.ts";
import { type CredentialAccess, createCredentialSources, fetchStoredReferences } from "../cluster/credentials.ts";

async function probeTrigger(source: ScalableObject, trigger: Trigger, access: CredentialAccess): Promise<PollResult> {
  if (!findTrigger(trigger.type)?.createScaler) return undefined;
  const namespace = source.metadata.namespace ?? access.namespace;
  const object = { ...source, metadata: { ...source.metadata, namespace } };
  const { session, error = "" } = await openTrigger(object, trigger, {
    sources: createCredentialSources(namespace, trigger, access),
    podSpec: object.kind === "ScaledJob" ? object.spec.jobTargetRef.template.spec : access.podSpec,
    previouslyResolved: new Set(await fetchStoredReferences(object, access.kube)),
    pollingIntervalMs: (object.spec.pollingInterval ?? DEFAULT_POLLING_SECONDS) * 1000,
    requestPoll() {},
  });
  return session ? session.read().finally(() => session.close()) : { ok: false, at: Date.now(), error };
}

/** Reads the triggers that have no result in `known`. */
export function probeTriggers(
  object: ScalableObject,
  known: readonly PollResult[],
  access: CredentialAccess,
): Promise<PollResult[]> {
  return Promise.all(
    object.spec.triggers.map((trigger, index) => known[index] ?? probeTrigger(object, trigger, access)),
  );
}
