import { setImmediate } from "node:timers/promises";
import pLimit from "p-limit";
import { createStatusError, type HttpResponse } from "../../../net/http.ts";
import { getEndpoint } from "../../../net/url.ts";
import { TriggerError } from "../../../util/errors.ts";
import { NamespaceLimiter } from "../../../util/namespace-limiter.ts";
import { buildConnection } from "../../clients/http-auth.ts";
import { createHttpScaler } from "../../clients/http-scaler.ts";
import type { HttpSession } from "../../clients/http-session.ts";
import { listInCluster } from "../../clients/kubernetes.ts";
import { aggregateValues } from "../../clients/reducers.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import { ENDPOINT_SLICES, type EndpointSlice, getPodUrls } from "./endpoints.ts";
import { compileValueLocation } from "./formats.ts";
import type { MetricsApiValues } from "./parameters.ts";
import { parseSelector } from "./selector.ts";

const MAX_CONCURRENT_PODS = 32;
const LIST_TIMEOUT_MS = 2000;

/** One response is parsed in each turn of the event loop, so that large ones cannot block Lease renewal or admission. */
const parseLimiter = new NamespaceLimiter({ perNamespace: 1, total: 1 });

function createPerPodScaler(values: MetricsApiValues, context: ScalerContext, connect: (url: URL) => Scaler): Scaler {
  const [service = "", namespace = ""] = values.url.hostname.split(".");
  const request = { api: ENDPOINT_SLICES, namespace, labelSelector: `kubernetes.io/service-name=${service}` };
  const timeoutMs = values.timeout || context.timeoutMs;

  // Pods are short-lived, so each connection is closed after one read.
  async function readPod(url: URL, signal: AbortSignal): Promise<MetricSample> {
    const scaler = connect(url);
    return scaler.read(signal).finally(scaler.close);
  }

  async function readSample(signal: AbortSignal): Promise<MetricSample> {
    const urls = getPodUrls(values.url, await listInCluster<EndpointSlice>(context, request, signal));
    if (urls.length === 0) {
      const remediation = "check the host in url";
      throw new TriggerError("unavailable", `Service ${namespace}/${service} has no ready pod`, { remediation });
    }
    const deadline = AbortSignal.any([signal, AbortSignal.timeout(timeoutMs)]);
    const limit = pLimit(MAX_CONCURRENT_PODS);
    const results = await Promise.allSettled(urls.map((url) => limit(readPod, url, deadline)));
    const podValues = results.flatMap((result) => (result.status === "fulfilled" ? [result.value.value] : []));
    const details = [
      { label: "pods that responded", value: `${podValues.length} of ${urls.length}` },
      { label: "combined by", value: values.aggregationType },
    ];
    const error: unknown = results.find((result) => result.status === "rejected")?.reason;
    if (!error) return { value: aggregateValues(podValues, values.aggregationType), details };
    const cause =
      error instanceof TriggerError ? error : new TriggerError("timeout", `timeout of ${timeoutMs / 1000}s`);
    const message = `${urls.length - podValues.length} of ${urls.length} pods returned no value: ${cause.message}`;
    if (podValues.length === 0) throw new TriggerError(cause.code, message, { remediation: cause.remediation });
    // A pod that failed may have the highest value, so the others can raise the replica count and cannot lower it.
    return { value: aggregateValues(podValues, values.aggregationType), details, incomplete: message };
  }

  return { endpoint: getEndpoint(values.url), timeoutMs: timeoutMs + LIST_TIMEOUT_MS, read: readSample, close() {} };
}

export async function createMetricsApiScaler(values: MetricsApiValues, context: ScalerContext): Promise<Scaler> {
  const selectNumber = await compileValueLocation(values.format, values.valueLocation);
  // A filtered request cannot be shared with triggers on other metrics, so it is used only for a large response.
  let lineFilter: string | undefined;
  const sendRequest = (http: HttpSession): Promise<HttpResponse> => {
    const canRetry = values.format === "prometheus" && lineFilter === undefined;
    return http.send({ lineFilter, reusesLargeResponse: true }).catch((error: unknown) => {
      if (!canRetry || !(error instanceof TriggerError) || error.code !== "response-too-large") throw error;
      lineFilter = parseSelector(values.valueLocation).name;
      return http.send({ lineFilter, reusesLargeResponse: true });
    });
  };
  const createUrlScaler = (url: URL): Scaler =>
    createHttpScaler(buildConnection(url, values), context, async (http, signal) => {
      const response = await sendRequest(http);
      if (response.status !== 200) throw createStatusError(http.endpoint, response);
      const value = await parseLimiter.run(context.owner.namespace, async () => {
        await setImmediate();
        signal.throwIfAborted();
        return selectNumber(response);
      });
      const source = { label: "read from", value: http.endpoint };
      return { value, details: [{ label: values.valueLocation, value }, source] };
    });
  return values.aggregateFromKubeServiceEndpoints
    ? createPerPodScaler(values, context, createUrlScaler)
    : createUrlScaler(values.url);
}
