// The references of one object that have resolved, kept in an annotation so that they survive a restart.
import { ANNOTATIONS } from "../../api/annotations.ts";
import type { Trigger } from "../../api/common.ts";
import { API, buildApiPath } from "../../api/paths.ts";
import type { ScalableObject } from "../../api/scalable.ts";
import { hasStatus } from "../../kube/client.ts";
import { getStoredReferences } from "../../triggers/reference-check.ts";
import type { ResolvedCredentials } from "../../triggers/resolve-credentials.ts";
import { log } from "../../util/log.ts";
import { getErrorMessage } from "../../util/messages.ts";
import type { ControllerContext } from "../context.ts";
import { WriteCancelledError } from "../write-queue.ts";

interface HistoryOwner {
  readonly context: ControllerContext;
  readonly object: ScalableObject;
  readonly isStopped: boolean;
}

const RETRY_MS = 2000;

function hasReferences({ authenticationRef, metadata }: Trigger): boolean {
  return Boolean(authenticationRef?.name) || Object.keys(metadata ?? {}).some((key) => key.endsWith("FromEnv"));
}

export class ReferenceHistory {
  #known: string[];
  /** By trigger index, for the triggers of the current spec whose last resolution had no error. */
  #current: (string[] | undefined)[] = [];
  #isWriting = false;
  /** The resourceVersion that the last write replaced. The cache lags behind that write. */
  #replacedVersion: string | undefined;

  constructor(private readonly owner: HistoryOwner) {
    this.#known = getStoredReferences(owner.object);
  }

  /** Includes the annotation, which the leader updates while this process is a standby. */
  getResolved(): Set<string> {
    return new Set([...this.#known, ...getStoredReferences(this.owner.object)]);
  }

  record(index: number, { resolvedReferences = [], error }: ResolvedCredentials): void {
    this.#current[index] = error ? undefined : resolvedReferences;
    this.#known = this.#getCompleteSet() ?? [...new Set([...this.#known, ...resolvedReferences])];
    void this.persist();
  }

  /** Call when the spec changes, since the trigger indexes may have changed. */
  resetTriggers(): void {
    this.#current = [];
  }

  /** Writes the annotation if it differs and this controller is active. Never rejects. */
  async persist(): Promise<void> {
    const { context, object, isStopped } = this.owner;
    const { namespace, name, resourceVersion, annotations, deletionTimestamp } = object.metadata;
    if (context.role !== "active" || isStopped || deletionTimestamp) return;
    if (this.#isWriting || resourceVersion === this.#replacedVersion) return;
    const value = (this.#getCompleteSet() ?? [...this.getResolved()]).toSorted().join();
    if (value === (annotations?.[ANNOTATIONS.resolvedReferences] ?? "")) return;
    const metadata = { resourceVersion, annotations: { [ANNOTATIONS.resolvedReferences]: value || null } };
    const path = buildApiPath(API[object.kind], namespace, name);
    let delayMs = 0;
    this.#isWriting = true;
    try {
      await context.writes.enqueueStatus((options) => context.informers.kube.patch(path, { metadata }, options));
      this.#replacedVersion = resourceVersion;
    } catch (error) {
      if (hasStatus(error, 404, 409)) this.#replacedVersion = resourceVersion;
      else delayMs = RETRY_MS;
      if (delayMs > 0 && !(error instanceof WriteCancelledError))
        log.warn({ namespace, name, error: getErrorMessage(error) }, "could not store resolved references");
    }
    setTimeout(() => {
      this.#isWriting = false;
      void this.persist();
    }, delayMs);
  }

  /** Undefined until every trigger has resolved. Only then can a reference be known to have been removed. */
  #getCompleteSet(): string[] | undefined {
    const { triggers = [] } = this.owner.object.spec ?? {};
    const isComplete = triggers.every((trigger, index) => this.#current[index] || !hasReferences(trigger));
    return isComplete ? [...new Set(this.#current.flatMap((references) => references ?? []))] : undefined;
  }
}
