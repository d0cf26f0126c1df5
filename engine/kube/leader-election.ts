// Leader election. Expiry is measured on the local clock from when a Lease last changed, never by the holder's timestamps.
import { hostname } from "node:os";
import type { V1LeaseSpec } from "@kubernetes/client-node";
import type { KubeObject } from "../api/common.ts";
import { API, buildApiPath } from "../api/paths.ts";
import { type Clock, sleep } from "../util/clock.ts";
import { log } from "../util/log.ts";
import { getErrorMessage } from "../util/messages.ts";
import { VERSION } from "../util/version.ts";
import { hasStatus, ignoreNotFound, type KubeClient } from "./client.ts";

export interface Lease extends KubeObject {
  spec?: Omit<V1LeaseSpec, "acquireTime" | "renewTime"> & { acquireTime?: string; renewTime?: string };
}

const LEASE_SECONDS = 15;
/** A leader stops writing this long after it sent its last renewal, well before a standby may take over. */
const RENEW_DEADLINE_MS = 10_000;
const RENEW_INTERVAL_MS = 3000;
const STANDBY_CHECK_MS = 500;
const REQUEST_TIMEOUT_MS = 3000;

function formatMicroTime(clock: Clock): string {
  return new Date(clock.now()).toISOString().replace("Z", "000Z");
}

export class LeaderElector {
  readonly identity = `${hostname()}_${crypto.randomUUID().slice(0, 8)}`;
  /** When the previous holder released the Lease, by its clock. Unset if the Lease was not released. */
  releasedAt: number | undefined;
  readonly #kube: KubeClient;
  readonly #clock: Clock;
  readonly #stop = new AbortController();
  readonly #running: Promise<void>;
  #lease: Lease | undefined;
  #changedAt = 0;
  #renewed: { monotonic: number; wall: number } | undefined;
  #wasLeader = false;

  constructor(
    { kube, clock }: { kube: KubeClient; clock: Clock },
    private readonly namespace: string,
    private readonly name: string,
    private readonly onChange: (isLeader: boolean) => void,
    private readonly annotations?: Record<string, string>,
  ) {
    this.#kube = kube;
    this.#clock = clock;
    this.#running = this.#run();
  }

  /** Reads the clocks on each call, so it is false right after a freeze. A suspend stops only the monotonic one. */
  get isLeader(): boolean {
    if (!this.#renewed) return false;
    return (
      Math.max(this.#clock.monotonicNow() - this.#renewed.monotonic, this.#clock.now() - this.#renewed.wall) <
      RENEW_DEADLINE_MS
    );
  }

  /** Releases the Lease, so that a standby need not wait for it to expire. */
  async release(): Promise<void> {
    this.#stop.abort();
    await this.#running;
    this.#renewed = undefined;
    if (this.#lease?.spec?.holderIdentity !== this.identity) return;
    await this.#write({ ...this.#lease.spec, holderIdentity: "", renewTime: formatMicroTime(this.#clock) }).catch(
      (error) => {
        log.warn({ error: getErrorMessage(error) }, "could not release the Lease");
      },
    );
  }

  async #run(): Promise<void> {
    let isFailing = false;
    while (!this.#stop.signal.aborted) {
      try {
        await this.#tryAcquireOrRenew(isFailing);
        isFailing = false;
      } catch (error) {
        if (hasStatus(error, 409, 404)) this.#renewed = undefined;
        else if (!isFailing) log.warn({ lease: this.name, error: getErrorMessage(error) }, "cannot reach the Lease");
        isFailing = true;
      }
      this.#notifyLeaderChange();
      const delayMs = this.isLeader && !isFailing ? RENEW_INTERVAL_MS : STANDBY_CHECK_MS;
      await sleep(this.#clock, delayMs, this.#stop.signal);
    }
  }

  #notifyLeaderChange(): void {
    if (this.isLeader === this.#wasLeader || this.#stop.signal.aborted) return;
    this.#wasLeader = !this.#wasLeader;
    log.info({ lease: this.name, identity: this.identity }, this.#wasLeader ? "became leader" : "lost leadership");
    this.onChange(this.#wasLeader);
  }

  async #tryAcquireOrRenew(isRetry: boolean): Promise<void> {
    // After a freeze the old term ends first, so that its state is not carried into a new one.
    this.#notifyLeaderChange();
    // A renewal that timed out may have been stored, and a retry at the old resourceVersion would conflict with it.
    if ((isRetry || !this.isLeader) && !(await this.#isAvailable())) {
      this.#renewed = undefined;
      return;
    }
    const sent = { monotonic: this.#clock.monotonicNow(), wall: this.#clock.now() };
    const before = this.#lease?.spec;
    const isOurs = before?.holderIdentity === this.identity;
    await this.#write({
      holderIdentity: this.identity,
      leaseDurationSeconds: LEASE_SECONDS,
      acquireTime: isOurs ? before.acquireTime : formatMicroTime(this.#clock),
      renewTime: formatMicroTime(this.#clock),
      leaseTransitions: (before?.leaseTransitions ?? -1) + (isOurs ? 0 : 1),
    });
    this.#notifyLeaderChange();
    this.#renewed = sent;
  }

  async #isAvailable(): Promise<boolean> {
    const path = buildApiPath(API.Lease, this.namespace, this.name);
    const lease = await this.#kube.get<Lease>(path, { timeoutMs: REQUEST_TIMEOUT_MS }).catch(ignoreNotFound);
    if (lease?.metadata.resourceVersion !== this.#lease?.metadata.resourceVersion)
      this.#changedAt = this.#clock.monotonicNow();
    this.#lease = lease;
    const holder = lease?.spec?.holderIdentity;
    this.releasedAt = holder ? undefined : Date.parse(lease?.spec?.renewTime ?? "") || undefined;
    if (!holder || holder === this.identity) return true;
    return this.#clock.monotonicNow() - this.#changedAt > (lease?.spec?.leaseDurationSeconds ?? LEASE_SECONDS) * 1000;
  }

  async #write(spec: Lease["spec"]): Promise<void> {
    const { namespace, name } = this;
    const resourceVersion = this.#lease?.metadata.resourceVersion;
    const labels = { "app.kubernetes.io/name": "keda-ts", "app.kubernetes.io/version": VERSION };
    const metadata = { name, namespace, resourceVersion, labels, annotations: this.annotations };
    const lease = { apiVersion: API.Lease.apiVersion, kind: API.Lease.kind, metadata, spec };
    const options = { timeoutMs: REQUEST_TIMEOUT_MS };
    this.#lease = resourceVersion
      ? await this.#kube.replace<Lease>(buildApiPath(API.Lease, namespace, name), lease, options)
      : await this.#kube.create<Lease>(buildApiPath(API.Lease, namespace), lease, options);
  }
}
