// Reads and writes ScalingHistory objects for the HistoryWriter.
import { ANNOTATIONS } from "../../api/annotations.ts";
import type { KubeObject } from "../../api/common.ts";
import { API, buildApiPath } from "../../api/paths.ts";
import type { ScalableObject } from "../../api/scalable.ts";
import {
  appendEntries,
  getHistoryName,
  type ScalingHistory,
  type ScalingHistorySpec,
  TRACKED_STATE_ANNOTATION,
} from "../../api/scaling-history.ts";
import type { TrackedState } from "../../explain/tracked-state.ts";
import { ignoreNotFound, type KubeClient } from "../../kube/client.ts";
import { getHistoryPath, isHistoryOf } from "../../kube/scaling-history.ts";
import { listPages } from "../../kube/watch.ts";
import { buildOwnerReferences } from "../child-metadata.ts";
import type { SharedInformers } from "../informers.ts";
import type { WriteQueue } from "../write-queue.ts";

export interface RecordOwner {
  readonly context: { informers: SharedInformers; writes: WriteQueue };
  readonly object: ScalableObject;
  readonly isStopped: boolean;
  readonly history: { trackedState: TrackedState | undefined };
}

const METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const PAUSE_ANNOTATIONS = [
  ANNOTATIONS.pausedReplicas,
  ANNOTATIONS.paused,
  ANNOTATIONS.pausedScaleIn,
  ANNOTATIONS.pausedScaleOut,
];

/** Yields the owner's uid and the serialized TrackedState of each record. */
export async function* listStoredStates(kube: KubeClient, namespace?: string): AsyncGenerator<[string, string]> {
  const path = buildApiPath(API.ScalingHistory, namespace);
  for await (const { items } of listPages<KubeObject>(kube, path, { accept: METADATA_ONLY })) {
    // An empty metadata-only list has null items.
    for (const { metadata } of items ?? []) {
      const [uid, state] = [metadata.ownerReferences?.[0]?.uid, metadata.annotations?.[TRACKED_STATE_ANNOTATION]];
      if (uid && state) yield [uid, state];
    }
  }
}

/** The informer's copy has no managedFields, so this fetches the object. */
async function fetchPauseManager({ context, object }: RecordOwner): Promise<string | undefined> {
  const path = buildApiPath(API[object.kind], object.metadata.namespace, object.metadata.name);
  const stored = await context.informers.kube.get<KubeObject>(path).catch(ignoreNotFound);
  const managers = stored?.metadata.managedFields?.filter(({ fieldsV1 }) => {
    const annotations = Object(Object(fieldsV1?.["f:metadata"])["f:annotations"]);
    return PAUSE_ANNOTATIONS.some((key) => `f:${key}` in annotations);
  });
  return managers?.toSorted((a, b) => (a.time ?? "").localeCompare(b.time ?? "")).at(-1)?.manager;
}

/** Appends `added` to the record of `owner`, and stores its TrackedState. */
export async function writeRecord(owner: RecordOwner, added: ScalingHistorySpec): Promise<void> {
  const { context, object, history } = owner;
  const { kube } = context.informers;
  const pause = added.entries.findLast(({ type }) => type === "pause");
  if (pause) pause.manager ??= await fetchPauseManager(owner);
  const existing = await kube.get<ScalingHistory>(getHistoryPath(object)).catch(ignoreNotFound);
  const stored = existing && isHistoryOf(existing, object) ? existing : undefined;
  const state = history.trackedState;
  const { apiVersion, kind } = API.ScalingHistory;
  const metadata = {
    ...existing?.metadata,
    name: getHistoryName(object),
    namespace: object.metadata.namespace,
    // The owner's deletion need not wait for its record, and blocking it needs an extra admission check.
    ownerReferences: buildOwnerReferences(object, false),
    annotations: {
      ...stored?.metadata.annotations,
      ...(state && { [TRACKED_STATE_ANNOTATION]: JSON.stringify(state) }),
    },
  };
  const record = { apiVersion, kind, metadata, spec: appendEntries(stored?.spec, added) };
  await context.writes.enqueueStatus(
    (options) =>
      existing
        ? kube.replace(getHistoryPath(object), record, options)
        : kube.create(buildApiPath(API.ScalingHistory, object.metadata.namespace), record, options),
    () => !owner.isStopped,
  );
}
