// The latest version of a ScaledObject or ScaledJob, its resolved config, and the writes to the object itself.
import { validateSpec } from "../admission/validate.ts";
import type { ScalableObject } from "../api/scalable.ts";
import type { ExplainResponse, ObjectProblem } from "../explain/response.ts";
import { hasStatus } from "../kube/client.ts";
import { hasFinalizer, setFinalizer } from "../kube/finalizer.ts";
import { describeSecondWriter } from "../kube/keda-operator.ts";
import type { ScalingConfig, ScalingConfigOptions } from "../scaling/config.ts";
import type { JobConfig } from "../scaling/jobs.ts";
import { log } from "../util/log.ts";
import { VERSION } from "../util/version.ts";
import { type ControllerContext, isReservedForKeda } from "./context.ts";
import type { EventSpec } from "./status/events.ts";
import { History } from "./status/history.ts";
import { StatusWriter } from "./status/status-writer.ts";

export type AnyManagedObject = Omit<ManagedObject<ScalableObject, ScalingConfig | JobConfig>, "update">;

export function isSameRevision({ metadata: a }: ScalableObject, { metadata: b }: ScalableObject): boolean {
  return a.generation === b.generation && JSON.stringify(a.annotations) === JSON.stringify(b.annotations);
}

/** The first error that stops the object or one of its triggers. */
export function getValidationError({ validationError, triggers }: ScalingConfig | JobConfig): string | undefined {
  return validationError ?? triggers.find((trigger) => trigger.validationError)?.validationError;
}

export class ManagedObject<T extends ScalableObject, Config> {
  config: Config;
  isStopped = false;
  /** Failed polls and reconciles. */
  errorCount = 0;
  /** The error of the last reconcile. */
  failure: string | undefined;
  /** Until this time the triggers read their sources' counters, for `recommend`. */
  measuresRatesUntil = 0;
  readonly isActive: boolean;
  readonly history: History = new History(this);
  readonly status: StatusWriter<NonNullable<T["status"]>>;
  #skipCause: string | undefined;

  constructor(
    readonly context: ControllerContext,
    public object: T,
    private readonly buildConfig: (object: T, options: ScalingConfigOptions) => Config,
  ) {
    this.isActive = context.role === "active";
    this.config = this.#resolveConfig();
    this.status = new StatusWriter(this);
  }

  update(object: T): void {
    const isUnchanged = isSameRevision(this.object, object);
    this.object = object;
    if (!isUnchanged) this.config = this.#resolveConfig();
  }

  recordEvent(event: EventSpec): void {
    if (this.isActive) this.context.events.record(this.object, event);
  }

  /** An observer writes no status, so it logs why it could not scale the object, once per `cause`. */
  logSkipped(cause: string | undefined): void {
    if (this.isActive || cause === this.#skipCause) return;
    this.#skipCause = cause;
    const { namespace, name } = this.object.metadata;
    if (cause) log.warn({ kind: this.object.kind, namespace, name, cause }, "would not scale");
  }

  /** Returns whether the finalizer already matched `shouldExist`. If not, the write causes another reconcile. */
  async ensureFinalizer(shouldExist: boolean): Promise<boolean> {
    const { object, context } = this;
    if (hasFinalizer(object) === shouldExist) return true;
    await context.writes
      .enqueueStatus((options) => setFinalizer(context.informers.kube, object, shouldExist, options))
      .catch((error) => {
        if (!hasStatus(error, 409)) throw error;
      });
    return false;
  }

  buildBaseResponse(
    objectProblems: ObjectProblem[],
    nextReadAt: (number | undefined)[],
  ): Omit<ExplainResponse, "kind" | "config" | "decision"> {
    const { identity = "", informers, clock, secondWriterEvidence } = this.context;
    const problems = [...objectProblems];
    if (isReservedForKeda(this.context, this.object.metadata.namespace))
      problems.push({ kind: "kedaScales", cause: "KEDA is running, and it sets the count", isBlocking: true });
    else if (secondWriterEvidence !== undefined)
      problems.push({ kind: "kedaScales", ...describeSecondWriter(secondWriterEvidence), isBlocking: true });
    if (this.failure) problems.push({ kind: "write", cause: this.failure, isBlocking: false });
    if (!informers.scaledObjects.isWatchHealthy) {
      problems.push({ kind: "apiServer", cause: "the controller is resyncing with the API server", isBlocking: false });
    }
    const controller = { identity, version: VERSION, observing: !this.isActive };
    const { changes: history, chart } = this.history;
    return { at: clock.now(), controller, problems, history, chart, nextReadAt };
  }

  /** The webhook fails open, so the object may never have been validated. */
  #resolveConfig(): Config {
    const { mode, syncPeriodMs } = this.context;
    const validationErrors = validateSpec(this.object, { mode }).filter(({ severity }) => severity === "error");
    return this.buildConfig(this.object, { mode, syncPeriodMs, validationErrors });
  }
}
