// Kubernetes Events. They have the lowest write priority, and are dropped when the backlog is full.
import { LRUCache } from "lru-cache";
import type { KubeObject } from "../../api/common.ts";
import { API, buildApiPath } from "../../api/paths.ts";
import { FIELD_MANAGER, hasStatus, type KubeClient, type RequestOptions } from "../../kube/client.ts";
import type { Clock } from "../../util/clock.ts";
import { log } from "../../util/log.ts";
import { getErrorMessage } from "../../util/messages.ts";
import { WriteCancelledError, type WriteQueue } from "../write-queue.ts";

export interface EventSpec {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
  /** Values for programs, so that none has to parse `message`. */
  annotations?: Record<string, string>;
}

export function createNormalEvent(reason: string, message: string): EventSpec {
  return { type: "Normal", reason, message };
}

export function createWarningEvent(reason: string, message: string): EventSpec {
  return { type: "Warning", reason, message };
}

const MAX_BACKLOG = 5000;
const MAX_MESSAGE_LENGTH = 1000;

export class EventRecorder {
  /** Receives every event, even one that is then dropped. */
  onRecord: ((object: KubeObject, spec: EventSpec) => void) | undefined;
  /** A repeated Event increments the count of the one that was written before. */
  readonly #recorded = new LRUCache<string, { name: string; count: number }>({ max: 500, ttl: 600_000 });

  constructor(
    private readonly kube: KubeClient,
    private readonly writes: WriteQueue,
    private readonly clock: Clock,
  ) {}

  record(object: KubeObject, spec: EventSpec): void {
    this.onRecord?.(object, spec);
    const { apiVersion, kind } = object;
    const { name, namespace, uid } = object.metadata;
    if (this.writes.lowPriorityBacklog > MAX_BACKLOG) return;
    const { type, reason, message, annotations } = spec;
    const lastTimestamp = new Date(this.clock.now()).toISOString();
    const getPath = (eventName?: string): string => buildApiPath(API.Event, namespace ?? "default", eventName);
    const sendEvent = async (options: RequestOptions): Promise<void> => {
      const key = `${uid} ${reason} ${message}`;
      const earlier = this.#recorded.get(key);
      if (earlier) return this.kube.patch(getPath(earlier.name), { count: ++earlier.count, lastTimestamp }, options);
      const event = {
        metadata: { name: `${name.slice(0, 200)}.${crypto.randomUUID().slice(-12)}`, annotations },
        involvedObject: { apiVersion, kind, name, namespace, uid },
        type,
        reason,
        message: message.slice(0, MAX_MESSAGE_LENGTH),
        source: { component: FIELD_MANAGER },
        reportingComponent: FIELD_MANAGER,
        firstTimestamp: lastTimestamp,
        lastTimestamp,
        count: 1,
      };
      await this.kube.create(getPath(), event, options);
      this.#recorded.set(key, { name: event.metadata.name, count: 1 });
    };
    this.writes.enqueueLowPriority(sendEvent).catch((error) => {
      // A terminating namespace returns 403 or 404.
      if (error instanceof WriteCancelledError || hasStatus(error, 403, 404)) return;
      log.warn({ namespace, name, reason, error: getErrorMessage(error) }, "could not write an Event");
    });
  }
}
