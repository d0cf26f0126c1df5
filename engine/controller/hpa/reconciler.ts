// Reconciles one ScaledObject's HPA, and deletes any other that it owns: KEDA's, or one under an old name.
import { API, buildApiPath } from "../../api/paths.ts";
import type { Hpa } from "../../api/workloads.ts";
import { hasStatus, ignoreNotFound } from "../../kube/client.ts";
import type { ControllerContext } from "../context.ts";

export class HpaReconciler {
  /** What we last sent, and the spec that the API server made of it. */
  #lastApplied: { manifest: string; result: Hpa } | undefined;

  constructor(private readonly context: ControllerContext) {}

  /** Resolves once `desired` is the only HPA left. */
  async reconcile(existing: readonly Hpa[], desired: Hpa | undefined): Promise<void> {
    const { writes, informers } = this.context;
    for (const { metadata } of existing.filter((hpa) => hpa.metadata.name !== desired?.metadata.name)) {
      const body = { preconditions: { uid: metadata.uid } };
      const path = buildApiPath(API.Hpa, metadata.namespace, metadata.name);
      await writes.enqueueScale((options) => informers.kube.delete(path, { ...options, body }));
    }
    if (!desired) this.#lastApplied = undefined;
    else if (!this.#isUpToDate(desired, existing)) await this.#write(desired, existing);
  }

  /** Call when an HPA of ours was deleted, which the cache alone cannot tell from one not yet seen. */
  reset(): void {
    this.#lastApplied = undefined;
  }

  #isUpToDate(desired: Hpa, existing: readonly Hpa[]): boolean {
    if (this.#lastApplied?.manifest !== JSON.stringify(desired)) return false;
    const { result } = this.#lastApplied;
    const cached = existing.find(({ metadata }) => metadata.name === desired.metadata.name);
    const isBehind = !cached || Number(cached.metadata.resourceVersion) <= Number(result.metadata.resourceVersion);
    return isBehind || JSON.stringify(cached.spec) === JSON.stringify(result.spec);
  }

  async #write(desired: Hpa, existing: readonly Hpa[]): Promise<void> {
    const { writes, informers } = this.context;
    const { namespace, name } = desired.metadata;
    const exists = this.#lastApplied !== undefined || existing.some(({ metadata }) => metadata.name === name);
    const { metadata, spec } = await writes.enqueueScale(async (options) => {
      const replaceHpa = (): Promise<Hpa> =>
        informers.kube.replace(buildApiPath(API.Hpa, namespace, name), desired, options);
      return (
        (exists ? await replaceHpa().catch(ignoreNotFound) : undefined) ??
        informers.kube.create<Hpa>(buildApiPath(API.Hpa, namespace), desired, options).catch((error) => {
          if (!hasStatus(error, 409)) throw error;
          throw new Error(`an HPA named ${name} has just appeared`);
        })
      );
    });
    const result = { metadata: { name, resourceVersion: metadata.resourceVersion }, spec };
    this.#lastApplied = { manifest: JSON.stringify(desired), result };
  }
}
