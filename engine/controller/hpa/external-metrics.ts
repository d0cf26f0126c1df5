// Serves an HPA's metrics. The API server may route a request to any replica, so a standby polls on demand.
import { LRUCache } from "lru-cache";
import { isResourceTrigger } from "../../api/scalable.ts";
import { ApiError } from "../../kube/client.ts";
import { getObjectKey } from "../../kube/informer.ts";
import type { ControllerContext } from "../context.ts";
import { ScaledObjectEvaluator } from "../scaled-object/evaluator.ts";
import { getExternalMetricValue } from "./manifest.ts";

/** A standby closes an object's connections after this long without a request, which is several sync periods. */
const IDLE_TTL_MS = 120_000;

export class ExternalMetricsProvider {
  readonly #standbyEvaluators = new LRUCache<string, ScaledObjectEvaluator>({
    ttl: IDLE_TTL_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (evaluator) => evaluator.stop(),
  });

  constructor(
    private readonly standbyContext: ControllerContext,
    private readonly getLeaderEvaluator: (key: string) => ScaledObjectEvaluator | undefined,
  ) {
    standbyContext.informers.onAuthenticationChange(() => {
      for (const { triggers } of this.#standbyEvaluators.values()) triggers.refreshCredentials(undefined);
    });
  }

  /** Throws an ApiError: 404 for an unknown metric, 503 for one that cannot be read. */
  async getMetric(namespace: string, name: string, metricName: string): Promise<{ value: number; at: number }> {
    const evaluator =
      this.getLeaderEvaluator(getObjectKey(namespace, name)) ?? this.#getStandbyEvaluator(namespace, name);
    const { managed, triggers } = evaluator;
    await evaluator.refreshTarget();
    if (!managed.isActive) triggers.start(triggers.pollingConfig?.activeIntervalMs);
    const required = managed.config.triggers.filter((trigger) =>
      managed.config.formula
        ? !isResourceTrigger(trigger)
        : trigger.metricName.toLowerCase() === metricName.toLowerCase(),
    );
    // A sample from before the HPA's last write would make it repeat that change.
    await Promise.all(
      required.map(({ index }) => triggers.pollers[index]?.pollIfStale(managed.config.syncPeriodMs / 5)),
    );
    const { config, input, decision, state } = evaluator.evaluate();
    if (managed.context.role === "standby") evaluator.state = state;
    const value = getExternalMetricValue(config, input, decision, metricName);
    if (value === undefined) throw new ApiError(404, `${name} has no metric ${metricName}`);
    if (typeof value === "string") throw new ApiError(503, value);
    return { value, at: decision.at };
  }

  stop(): void {
    this.#standbyEvaluators.clear();
  }

  #getStandbyEvaluator(namespace: string, name: string): ScaledObjectEvaluator {
    const object = this.standbyContext.informers.scaledObjects.get(namespace, name);
    if (!object) throw new ApiError(404, `there is no ScaledObject ${name} in namespace ${namespace}`);
    const key = getObjectKey(namespace, name);
    let evaluator = this.#standbyEvaluators.get(key);
    if (evaluator && evaluator.managed.object.metadata.uid === object.metadata.uid) evaluator.update(object);
    else {
      evaluator = new ScaledObjectEvaluator(this.standbyContext, object);
      this.#standbyEvaluators.set(key, evaluator);
    }
    return evaluator;
  }
}
