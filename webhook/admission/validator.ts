// Validation against the live cluster, within a deadline shorter than the API server's.
import { isScalable } from "../../engine/admission/cluster-view.ts";
import { collectFindings, createFinding, type Finding, isError } from "../../engine/admission/finding.ts";
import { checkAnnotations } from "../../engine/admission/rules/annotations.ts";
import { areConflicting, describeTarget, getExclusiveKeys } from "../../engine/admission/rules/conflicts.ts";
import { validateObject } from "../../engine/admission/validate.ts";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import type { ScaledObject } from "../../engine/api/scaled-object.ts";
import { ignoreNotFound, type KubeClient } from "../../engine/kube/client.ts";
import { runWithTimeout } from "../../engine/util/timing.ts";
import type { LiveView } from "./live-view.ts";
import { isSpecUnchanged } from "./mutate.ts";
import type { Reservation, Reservations } from "./reservations.ts";
import type { AdmissionRequest } from "./review.ts";

const LOOKUP_TIMEOUT_MS = 2000;
const MAX_REQUEST_TIMEOUT_MS = 5000;
/** Reserved for the TLS handshake and the transfer of the request and response. */
const TRANSFER_MARGIN_MS = 500;

function runWithDeadline<T>(deadline: number, work: Promise<T>): Promise<T | undefined> {
  return runWithTimeout<T | undefined>(
    Math.max(0, deadline - Date.now()),
    () => work,
    () => undefined,
  );
}

/** Label, finalizer and pause updates must be admitted even if the stored spec is invalid. */
function checkChangedAnnotations({ object, oldObject }: AdmissionRequest): Finding[] {
  if (!isScalable(object)) return [];
  const [current, previous] = [object, oldObject].map((item) => item?.metadata.annotations ?? {});
  const isNew = ({ pathSegments: [, , key = ""] }: Finding): boolean => current?.[key] !== previous?.[key];
  return collectFindings((report) => checkAnnotations(object, report)).filter(isNew);
}

function createConcurrentWriteError(object: ScaledObject, { key, object: conflicting }: Reservation): Finding {
  const message = `ScaledObject ${conflicting.metadata.name} is being written at this moment, for ${describeTarget(conflicting)}: try again if that fails`;
  const rule = key === getExclusiveKeys(object)[0] ? "other-scaled-object" : "shared-hpa-name";
  return createFinding("error", rule, ["spec", "scaleTargetRef"], message);
}

export class AdmissionValidator {
  constructor(
    private readonly kube: KubeClient,
    private readonly reservations: Reservations,
  ) {}

  async validate(review: AdmissionRequest, view: LiveView): Promise<Finding[]> {
    const { object } = review;
    if (object.metadata.deletionTimestamp) return [];
    if (isSpecUnchanged(review)) return checkChangedAnnotations(review);
    const start = Date.now();
    const deadline = start + Math.min(review.timeoutMs ?? Infinity, MAX_REQUEST_TIMEOUT_MS) - TRANSFER_MARGIN_MS;
    const lookupDeadline = Math.min(deadline, start + LOOKUP_TIMEOUT_MS);
    for (;;) {
      const findings = validateObject(object, view);
      for (const { cause } of findings) if (cause) view.markStale(cause);
      const pendingLookups = view.awaitLookups();
      if (pendingLookups && Date.now() < lookupDeadline) {
        await runWithDeadline(lookupDeadline, pendingLookups);
        continue;
      }
      if (object.kind !== "ScaledObject" || review.dryRun || findings.some(isError)) return findings;
      // There is no await between validating and reserving, so the second of two conflicting requests sees the first.
      const reservation = this.reservations.findConflict(object);
      if (!reservation) {
        this.reservations.add(object);
        return findings;
      }
      const isResolved =
        Date.now() < deadline && (await runWithDeadline(deadline, this.#awaitReservation(reservation, object, view)));
      if (!isResolved) return [createConcurrentWriteError(object, reservation), ...findings];
    }
  }

  /** Returns whether the result of the reserved write is now known. */
  async #awaitReservation(reservation: Reservation, object: ScaledObject, view: LiveView): Promise<boolean> {
    const ended = reservation.ended.promise.then(() => true);
    if (await runWithDeadline(reservation.endsAt, ended)) return true;
    const { namespace, name } = reservation.object.metadata;
    try {
      const path = buildApiPath(API.ScaledObject, namespace, name);
      const stored = await this.kube.get<ScaledObject>(path).catch(ignoreNotFound);
      if (stored && getExclusiveKeys(stored).includes(reservation.key) && areConflicting(object, stored))
        view.addObject(stored);
      else this.reservations.release(reservation);
      return true;
    } catch {
      return false;
    }
  }
}
