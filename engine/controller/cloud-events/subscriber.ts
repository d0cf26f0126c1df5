// One CloudEventSource: the events that it receives, its delivery counts and its status.
import { collectFindings, isError } from "../../admission/finding.ts";
import { checkEventSourceSpec } from "../../admission/rules/cloud-event-source.ts";
import { checkSchema } from "../../admission/rules/schema.ts";
import type { CloudEventSource } from "../../api/cloud-event-source.ts";
import { type Condition, findCondition } from "../../api/common.ts";
import { API, buildApiPath } from "../../api/paths.ts";
import { hasStatus } from "../../kube/client.ts";
import { hasFinalizer, setFinalizer } from "../../kube/finalizer.ts";
import { sleep } from "../../util/clock.ts";
import { log } from "../../util/log.ts";
import { getErrorMessage } from "../../util/messages.ts";
import { type ControllerContext, isReservedForKeda } from "../context.ts";
import { WriteCancelledError } from "../write-queue.ts";
import type { CloudEvent } from "./destination.ts";

/** The least time between two status writes, and before a failed one is repeated. */
const WRITE_INTERVAL_MS = 1000;

export class Subscriber {
  readonly counts = { emitted: 0, failed: 0 };
  isDeleted = false;
  /** An event is being sent, or is waiting for its next attempt. */
  isBusy = false;
  #validationError: string | undefined;
  #deliveryError: string | undefined;
  /** Compared instead of the stored condition, so that two shards do not overwrite each other in a loop. */
  #written: Condition | undefined;
  #isWriting = false;

  constructor(
    private readonly context: ControllerContext,
    public source: CloudEventSource,
  ) {
    this.#written = findCondition(source, "Active");
    this.#validate();
  }

  get namespace(): string {
    return this.source.metadata.namespace ?? "";
  }

  get canSend(): boolean {
    return !this.isDeleted && !this.#validationError && !this.source.metadata.deletionTimestamp;
  }

  update(source: CloudEventSource): void {
    const isChanged = source.metadata.generation !== this.source.metadata.generation;
    this.source = source;
    if (isChanged) this.#validate();
  }

  acceptsEvent({ namespace, type }: CloudEvent): boolean {
    if (!this.canSend || (this.source.kind === "CloudEventSource" && namespace !== this.namespace)) return false;
    const { includedEventTypes = [], excludedEventTypes = [] } = this.source.spec.eventSubscription ?? {};
    return includedEventTypes?.length ? includedEventTypes.includes(type) : !excludedEventTypes?.includes(type);
  }

  /** `error` is undefined after a delivery. */
  recordAttempt(error: string | undefined): void {
    this.#deliveryError = error;
    void this.reconcile();
  }

  /** Writes the Active condition, and removes KEDA's finalizer. */
  async reconcile(): Promise<void> {
    if (this.#isWriting) return;
    this.#isWriting = true;
    while (await this.#tryWrite()) await sleep(this.context.clock, WRITE_INTERVAL_MS);
    this.#isWriting = false;
  }

  #validate(): void {
    const findings = collectFindings((report) => {
      if (checkSchema(this.source, "stored", report)) checkEventSourceSpec(this.source, report);
    });
    this.#validationError = findings.find(isError)?.message;
    this.#deliveryError = undefined;
  }

  #buildCondition(): Condition {
    const error = this.#validationError ?? this.#deliveryError;
    return error
      ? { type: "Active", status: "False", reason: "CloudEventSourceFailed", message: error }
      : {
          type: "Active",
          status: "True",
          reason: "CloudEventSourceActive",
          message: "Events are sent to the destination",
        };
  }

  /** Returns whether to check again. */
  async #tryWrite(): Promise<boolean> {
    const { context, source } = this;
    const { namespace, name } = source.metadata;
    const { kube } = context.informers;
    const writes = context.writes.restrict(namespace, () => !isReservedForKeda(context, namespace));
    const condition = this.#buildCondition();
    const isCurrent = condition.status === this.#written?.status && condition.message === this.#written.message;
    if (this.isDeleted || (isCurrent && !hasFinalizer(source))) return false;
    try {
      if (hasFinalizer(source)) await writes.enqueueStatus((options) => setFinalizer(kube, source, false, options));
      const path = buildApiPath(API[source.kind], namespace, name, "status");
      await writes.enqueueStatus((options) => kube.patch(path, { status: { conditions: [condition] } }, options));
      this.#written = condition;
      return true;
    } catch (error) {
      if (error instanceof WriteCancelledError || hasStatus(error, 404)) return false;
      if (!hasStatus(error, 409))
        log.warn({ namespace, name, error: getErrorMessage(error) }, `could not update a ${source.kind}`);
      return !hasStatus(error, 403, 422);
    }
  }
}
