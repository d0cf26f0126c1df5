// Which controller scales the object of an admission request.
import { isScalable } from "../../engine/admission/cluster-view.ts";
import { createFinding, type Finding } from "../../engine/admission/finding.ts";
import { ANNOTATIONS } from "../../engine/api/annotations.ts";
import { isReservedForKeda } from "../../engine/controller/context.ts";
import type { KedaLeaseMonitor } from "../../engine/controller/keda-lease-monitor.ts";
import type { KubeClient } from "../../engine/kube/client.ts";
import {
  describeUnwatchedNamespace,
  isIgnoredByKeda,
  type KedaOperator,
  listKedaOperators,
} from "../../engine/kube/keda-operator.ts";
import { ExpiringCache, withTtl } from "../../engine/util/expiring-cache.ts";
import { runWithTimeout } from "../../engine/util/timing.ts";
import type { AdmissionRequest } from "./review.ts";

const OPERATOR_TTL_MS = 5000;
const OPERATOR_TIMEOUT_MS = 500;

interface ScopeOptions {
  kube: KubeClient;
  keda: KedaLeaseMonitor;
  kedaNamespaces: readonly string[];
  /** False with --observe or --no-controller. */
  canScale: boolean;
}

export class ScalingScope {
  readonly #operators = new ExpiringCache<KedaOperator[]>();

  constructor(private readonly options: ScopeOptions) {}

  isScaledByKedaTs({ object, oldObject }: AdmissionRequest): boolean {
    const isYielded = oldObject?.metadata.annotations?.[ANNOTATIONS.yieldedToKeda] !== undefined;
    return this.options.canScale && !isYielded && !isReservedForKeda(this.options, object.metadata.namespace);
  }

  /** Warns about an object that is left to a live KEDA which does not watch it. */
  async checkScaled(review: AdmissionRequest): Promise<Finding[]> {
    const { keda, canScale } = this.options;
    const { object, oldObject } = review;
    const { namespace, deletionTimestamp } = object.metadata;
    const isLeftToKeda = canScale ? isReservedForKeda(this.options, namespace) : keda.isLive;
    if (!isLeftToKeda || !isScalable(object) || deletionTimestamp) return [];
    if (!isIgnoredByKeda(await this.#getOperators(), oldObject ?? object, Date.now())) return [];
    const { cause, remedy } = describeUnwatchedNamespace(namespace);
    return [createFinding("warning", "not-scaled", ["metadata", "namespace"], `${cause}; ${remedy}`)];
  }

  /** Empty if the Deployments cannot be listed in time, which leaves KEDA's scope unknown. */
  #getOperators(): Promise<KedaOperator[]> {
    const { kube, keda } = this.options;
    const { liveNamespaces } = keda;
    const loadOperators = async () =>
      withTtl(await listKedaOperators(kube, liveNamespaces).catch(() => []), OPERATOR_TTL_MS);
    const getOperators = async (signal: AbortSignal): Promise<KedaOperator[]> =>
      (await this.#operators.get(liveNamespaces.join(), signal, loadOperators)).value;
    return runWithTimeout(OPERATOR_TIMEOUT_MS, getOperators, () => []).catch(() => []);
  }
}
