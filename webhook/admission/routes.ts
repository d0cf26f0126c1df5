import { Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { Counter } from "prom-client";
import { KEDA_RESOURCE_KINDS, type ValidationOptions } from "../../engine/admission/cluster-view.ts";
import { type Finding, isError } from "../../engine/admission/finding.ts";
import { RULES } from "../../engine/admission/rules/registry.ts";
import type { SecretReader } from "../../engine/kube/secret-reader.ts";
import { parseDuration } from "../../engine/util/duration.ts";
import { log } from "../../engine/util/log.ts";
import { getErrorMessage } from "../../engine/util/messages.ts";
import { LiveView } from "./live-view.ts";
import { mutateReview } from "./mutate.ts";
import { Reservations } from "./reservations.ts";
import { type AdmissionRequest, type AdmissionResult, buildAdmissionResponse, parseReview } from "./review.ts";
import { checkScaleDown, type SampleSources } from "./scale-down-warning.ts";
import type { ScalingScope } from "./scaling-scope.ts";
import { AdmissionValidator } from "./validator.ts";

export interface AdmissionOptions extends SampleSources {
  secrets: SecretReader;
  mode: ValidationOptions["mode"];
  scalingScope: ScalingScope;
  clusterObjectNamespace: string;
}

/** An update carries two objects, of up to 3 MiB each. */
export const MAX_REVIEW_MIB = 7;
const maxSize = MAX_REVIEW_MIB * 2 ** 20;
const respondTooLarge = (): Response =>
  new Response(`a review may have ${MAX_REVIEW_MIB} MiB at most\n`, { status: 413 });
const limitStream = bodyLimit({ maxSize, onError: respondTooLarge });

// Hono's middleware turns every body into a stream, which costs more than the rest of a review.
export const limitBody: MiddlewareHandler = async (c, next) => {
  const length = c.req.header("content-length");
  if (length === undefined) return limitStream(c, next);
  return Number(length) > maxSize ? respondTooLarge() : next();
};

const validations = new Counter({
  name: "keda_webhook_scaled_object_validations_total",
  help: "ScaledObjects validated.",
  labelNames: ["namespace", "action"],
});
const denials = new Counter({
  name: "keda_webhook_scaled_object_validation_errors_total",
  help: "Reasons for which ScaledObjects were denied.",
  labelNames: ["namespace", "action", "reason"],
});

function recordMetrics({ object, operation, dryRun }: AdmissionRequest, findings: Finding[]): void {
  if (object.kind !== "ScaledObject" || dryRun) return;
  const labels = { namespace: object.metadata.namespace ?? "", action: operation.toLowerCase() };
  validations.inc(labels);
  const reasons = new Set(findings.filter(isError).map(({ rule }) => RULES[rule].kedaReason ?? rule));
  for (const reason of reasons) denials.inc({ ...labels, reason });
}

function createReviewHandler(
  handleReview: (review: AdmissionRequest) => AdmissionResult | Promise<AdmissionResult>,
): MiddlewareHandler {
  return async (c) => {
    const request = parseReview(await c.req.json().catch(() => undefined));
    if (typeof request === "string") return c.text(`${request}\n`, 400);
    const review = request as unknown as AdmissionRequest;
    const isKedaResource = KEDA_RESOURCE_KINDS.includes(request.object?.kind ?? "") && !request.subResource;
    if (!isKedaResource) return c.json(buildAdmissionResponse(review, { findings: [] }));
    try {
      review.timeoutMs = parseDuration(c.req.query("timeout") ?? "");
      review.object.metadata.namespace ??= request.namespace || undefined;
      return c.json(buildAdmissionResponse(review, await handleReview(review)));
    } catch (error) {
      // The webhook's failurePolicy decides what becomes of the object.
      log.error({ error: getErrorMessage(error), kind: review.object.kind }, "could not review an object");
      return c.text("could not review this object\n", 500);
    }
  };
}

export function createAdmissionRoutes({ scalingScope, ...options }: AdmissionOptions): Hono {
  const validator = new AdmissionValidator(options.informers.kube, new Reservations(options.informers.scaledObjects));

  async function validateReview(review: AdmissionRequest): Promise<AdmissionResult> {
    const activeController = scalingScope.isScaledByKedaTs(review) ? "keda-ts" : "keda";
    const view = new LiveView({ ...options, activeController, provisional: Boolean(review.dryRun) });
    const scaleDownCheck = activeController === "keda-ts" ? checkScaleDown(review, options) : [];
    const checks = [scalingScope.checkScaled(review), scaleDownCheck, validator.validate(review, view)];
    const findings = (await Promise.all(checks)).flat();
    recordMetrics(review, findings);
    return { findings };
  }

  const handleMutate = createReviewHandler((review) => mutateReview(review, scalingScope.isScaledByKedaTs(review)));
  return new Hono()
    .post("/mutate", limitBody, handleMutate)
    .post("/validate", limitBody, createReviewHandler(validateReview));
}
