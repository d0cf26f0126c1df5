// external.metrics.k8s.io, which the HPAs of `--mode hpa` read.
import type { HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import { LRUCache } from "lru-cache";
import { SCALED_OBJECT_LABEL } from "../../engine/api/annotations.ts";
import { parseRequirements } from "../../engine/api/label-selector.ts";
import { ApiError, type KubeClient } from "../../engine/kube/client.ts";
import { log } from "../../engine/util/log.ts";
import { getErrorMessage } from "../../engine/util/messages.ts";
import { EXTERNAL_METRICS } from "../admission/registration.ts";
import { type Caller, type FrontProxy, getCaller } from "./front-proxy.ts";

export interface ExternalMetricsOptions {
  kube: KubeClient;
  getFrontProxy(): FrontProxy | undefined;
  read(namespace: string, scaledObject: string, metric: string): Promise<{ value: number; at: number }>;
}

type Env = { Bindings: HttpBindings; Variables: { caller: Caller } };

const groupVersion = `${EXTERNAL_METRICS.group}/${EXTERNAL_METRICS.version}`;
const REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
const AUTHORIZATION_TTL_MS = 10_000;
const REASONS: Record<number, string> = { 400: "BadRequest", 401: "Unauthorized", 403: "Forbidden", 404: "NotFound" };

const DISCOVERY = {
  kind: "APIResourceList",
  apiVersion: "v1",
  groupVersion,
  // kubectl reports an error for a group that lists no resource.
  resources: [
    { name: "externalmetrics", singularName: "", namespaced: true, kind: "ExternalMetricValueList", verbs: ["get"] },
  ],
};

/** A Kubernetes quantity, in thousandths as the HPA reads it. */
export function toQuantity(value: number): string {
  const milli = BigInt(Math.round(Math.max(-9e15, Math.min(value, 9e15)) * 1000));
  return milli % 1000n === 0n ? `${milli / 1000n}` : `${milli}m`;
}

function parseScaledObjectName(selector: string | undefined): string {
  try {
    const requirements = parseRequirements(selector);
    const values = requirements.find(({ key, isNegated }) => key === SCALED_OBJECT_LABEL && !isNegated)?.values;
    if (values?.length === 1 && values[0]) return values[0];
  } catch {
    // A malformed selector gets the same response as a missing one.
  }
  throw new ApiError(400, `name the ScaledObject with labelSelector=${SCALED_OBJECT_LABEL}=NAME`);
}

function toErrorResponse(error: Error): Response {
  if (!(error instanceof ApiError)) log.warn({ error: getErrorMessage(error) }, "could not serve an external metric");
  const code = error instanceof ApiError ? error.status : 503;
  const reason = REASONS[code] ?? "ServiceUnavailable";
  const status = { kind: "Status", apiVersion: "v1", status: "Failure", message: error.message, reason, code };
  return Response.json(status, { status: code });
}

export function createExternalMetricsRoutes({ kube, getFrontProxy, read }: ExternalMetricsOptions): Hono<Env> {
  const allowed = new LRUCache<string, true>({ max: 1000, ttl: AUTHORIZATION_TTL_MS });

  async function authorizeCaller(caller: Caller, namespace: string, resource: string): Promise<void> {
    const spec = { ...caller, resourceAttributes: { ...EXTERNAL_METRICS, namespace, resource, verb: "list" } };
    const key = JSON.stringify(spec);
    if (allowed.has(key)) return;
    const { status } = await kube.create<{ status: { allowed: boolean } }>(REVIEWS, { spec });
    if (!status.allowed) throw new ApiError(403, `${caller.user} may not list ${resource} in ${namespace}`);
    allowed.set(key, true);
  }

  return new Hono<Env>()
    .onError(toErrorResponse)
    .basePath(`/apis/${groupVersion}`)
    .use(async (c, next) => {
      const proxy = getFrontProxy();
      const caller = proxy && getCaller(c.env.incoming, proxy);
      if (!caller) throw new ApiError(401, "only the API server may call this: use kubectl get --raw");
      c.set("caller", caller);
      await next();
    })
    .get("/", (c) => c.json(DISCOVERY))
    .get("/namespaces/:namespace/:metricName", async (c) => {
      const { namespace, metricName } = c.req.param();
      await authorizeCaller(c.var.caller, namespace, metricName);
      const { value, at } = await read(namespace, parseScaledObjectName(c.req.query("labelSelector")), metricName);
      const timestamp = new Date(at).toISOString();
      const items = [{ metricName, metricLabels: null, timestamp, value: toQuantity(value) }];
      return c.json({ kind: "ExternalMetricValueList", apiVersion: groupVersion, metadata: {}, items });
    });
}
