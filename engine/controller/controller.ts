// Runs leader election, and a ReconcilerManager in the role that the Lease and KEDA's presence determine.
import type { KubeObject } from "../api/common.ts";
import { parseSelector } from "../api/label-selector.ts";
import { type ControllerSettings, SETTINGS_ANNOTATION } from "../kube/controller-settings.ts";
import { getKey } from "../kube/informer.ts";
import { LeaderElector } from "../kube/leader-election.ts";
import type { PollResult } from "../scaling/decision.ts";
import { log } from "../util/log.ts";
import { runWithTimeout } from "../util/timing.ts";
import { watchCloudEventSources } from "./cloud-events/watcher.ts";
import { type ControllerOptions, type ControllerRole, createContext } from "./context.ts";
import { startExplanationController } from "./explanation/reconciler.ts";
import { ExternalMetricsProvider } from "./hpa/external-metrics.ts";
import { ReconcilerManager } from "./manager.ts";
import { registerMetrics } from "./metrics.ts";
import { registerHttpMetrics } from "./telemetry/http-metrics.ts";
import { startAuthenticationController } from "./trigger-authentication/reconciler.ts";

export interface Controller {
  /** Stops writing, and releases the Lease. */
  stop(): Promise<void>;
  getExternalMetric: ExternalMetricsProvider["getMetric"];
  /** Undefined unless this replica polls the triggers of `object`. */
  getCachedSamples(object: KubeObject): readonly PollResult[] | undefined;
}

const ROLE_CHECK_MS = 1000;
const HISTORY_FLUSH_TIMEOUT_MS = 1000;

export function getLeaseName({ observe, shard }: Pick<ControllerOptions, "observe" | "shard">): string {
  return ["keda-ts", observe && "observer", shard].filter(Boolean).join("-");
}

function getSettings({ mode, informers, kedaNamespaces = [], selector, policy }: ControllerOptions): object {
  const { namespaces: watchNamespaces = [] } = informers.scope;
  const { identityAllowList } = policy;
  return { mode, watchNamespaces, kedaNamespaces, selector, identityAllowList } satisfies Record<
    keyof ControllerSettings,
    unknown
  >;
}

export function startController(options: ControllerOptions): Controller {
  const { informers, keda, namespace, observe, kedaNamespaces = [] } = options;
  const matchesLabels = parseSelector(options.selector);
  let election: LeaderElector | undefined;
  let manager: ReconcilerManager | undefined;
  let isStopped = false;
  let wasKedaLive = false;
  let resyncEventSources: (() => void) | undefined;
  let resyncAuthentications: (() => void) | undefined;

  function getRole(): ControllerRole {
    if (isStopped || !election?.isLeader) return "standby";
    return observe || (kedaNamespaces.length === 0 && keda.isLive) ? "observe" : "active";
  }

  /** Each role starts from the cluster's state, and inherits nothing from the previous role. */
  function syncRole(): void {
    const next = getRole();
    const previous = manager?.context.role ?? "standby";
    if (next === previous) return;
    manager?.stop();
    manager = undefined;
    if (next === "standby") return;
    log.info(
      { mode: options.mode },
      next === "active" ? "scaling" : observe ? "observing" : "observing while KEDA runs",
    );
    // After observing beside KEDA, the stored cooldowns are KEDA's, and it is unknown when KEDA last read a source.
    const leaseReleasedAt = previous === "standby" ? election?.releasedAt : undefined;
    const leadership = { role: next, identity: election?.identity, leaseReleasedAt };
    const canWrite = (): boolean => getRole() === "active" && !started.signal.aborted;
    const started = new ReconcilerManager(createContext(options, leadership, canWrite), matchesLabels);
    startExplanationController(started, getLeaseName(options));
    resyncAuthentications =
      next === "active" ? startAuthenticationController(started.context, started.signal) : undefined;
    resyncEventSources = next === "active" ? watchCloudEventSources(started.context, started.signal) : undefined;
    manager = started;
  }

  /** Moves the objects of `kedaNamespaces` between the controllers when KEDA starts or stops. */
  function syncKedaNamespaces(): void {
    if (kedaNamespaces.length === 0 || manager?.context.role !== "active") return;
    if (keda.isLive !== wasKedaLive) {
      wasKedaLive = !wasKedaLive;
      log.info({ kedaNamespaces }, wasKedaLive ? "leaving namespaces to KEDA" : "taking namespaces from KEDA");
      resyncAuthentications?.();
      resyncEventSources?.();
    }
    manager.syncRoles(kedaNamespaces);
  }

  function checkRole(): void {
    cancelRoleCheck = informers.clock.schedule(ROLE_CHECK_MS, checkRole);
    syncRole();
    syncKedaNamespaces();
  }

  const standbyContext = createContext(options, { role: "standby" }, () => false);
  const externalMetrics = new ExternalMetricsProvider(
    standbyContext,
    (key) => manager?.scaledObjects.get(key)?.evaluator,
  );
  registerMetrics(options.registry, () => manager);
  registerHttpMetrics(options.registry);
  let cancelRoleCheck = informers.clock.schedule(ROLE_CHECK_MS, checkRole);
  void Promise.all([informers.synced, keda.synced]).then(() => {
    const annotations = { [SETTINGS_ANNOTATION]: JSON.stringify(getSettings(options)) };
    if (!isStopped) election = new LeaderElector(informers, namespace, getLeaseName(options), syncRole, annotations);
  });

  return {
    async stop() {
      const flushHistories = async (): Promise<void> => manager?.context.histories.flush();
      await runWithTimeout(HISTORY_FLUSH_TIMEOUT_MS, flushHistories, () => undefined);
      isStopped = true;
      cancelRoleCheck();
      syncRole();
      externalMetrics.stop();
      await election?.release();
    },
    getExternalMetric: externalMetrics.getMetric.bind(externalMetrics),
    getCachedSamples: (object) => manager?.scaledObjects.get(getKey(object))?.triggers.results,
  };
}
