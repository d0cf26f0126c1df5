// Sends one CloudEvent: over HTTP in binary mode, or to Azure Event Grid as a batch of one.
import type { CloudEventSource } from "../../api/cloud-event-source.ts";
import { CloudCredentials } from "../../credentials/cloud/credentials.ts";
import { Resolution } from "../../credentials/resolution.ts";
import { runProviders } from "../../credentials/resolve.ts";
import { createStatusError, type HttpRequest, sendOnce } from "../../net/http.ts";
import { getEndpoint } from "../../net/url.ts";
import { TriggerError } from "../../util/errors.ts";
import { runWithTimeout } from "../../util/timing.ts";
import type { ControllerContext } from "../context.ts";

export interface CloudEvent {
  /** The same in each attempt, so that a receiver can remove duplicates. */
  id: string;
  type: string;
  time: string;
  /** Empty for a cluster-scoped object. */
  namespace: string;
  kind: string;
  name: string;
  data: { reason: string; message: string; from?: number; to?: number };
}

const EVENT_GRID_RESOURCE = "https://eventgrid.azure.net";
const MIN_TIMEOUT_MS = 10_000;

async function getEventGridHeaders(
  { informers, secrets, policy }: ControllerContext,
  { metadata, spec: { authenticationRef } }: CloudEventSource,
  signal: AbortSignal,
): Promise<Record<string, string>> {
  const { namespace = policy.clusterObjectNamespace } = metadata;
  const trigger = { type: "azureEventGridTopic", metadata: {}, authenticationRef };
  const resolution = new Resolution(
    { namespace, trigger, authParameters: ["accessKey"], identities: ["azure-workload"] },
    { secrets, policy, kube: informers.kube, getAuthentication: informers.getAuthentication.bind(informers) },
  );
  await runProviders(resolution);
  if (resolution.identity) {
    const credentials = new CloudCredentials(resolution.identity, namespace, policy);
    return { authorization: `Bearer ${await credentials.getAzureAccessToken(EVENT_GRID_RESOURCE, signal)}` };
  }
  const { auth, authentication } = resolution.trace;
  const result = auth.get("accessKey")?.result;
  if (result && "value" in result) return { "aeg-sas-key": result.value.trim() };
  const reason = result?.missing ?? authentication?.missing ?? "set it in the TriggerAuthentication";
  // The Secret may have been applied together with the source.
  throw new TriggerError("invalid-config", `accessKey is missing: ${reason}`, { retryable: true });
}

async function buildRequest(
  context: ControllerContext,
  source: CloudEventSource,
  { id, type, time, namespace, kind, name, data }: CloudEvent,
  signal: AbortSignal,
): Promise<HttpRequest> {
  const { http, azureEventGridTopic } = source.spec.destination;
  const clusterName = source.spec.clusterName || context.clusterName || "kubernetes-default";
  const attributes = {
    specversion: "1.0",
    id,
    type,
    time,
    source: encodeURI(`/${clusterName}/${context.policy.clusterObjectNamespace}/keda`),
    subject: encodeURI(`/${clusterName}/${namespace}/${kind.toLowerCase()}/${name}`),
  };
  if (http) {
    const headers = Object.fromEntries(Object.entries(attributes).map(([key, value]) => [`ce-${key}`, value]));
    return { url: new URL(http.uri), headers, json: data, hasSecretBody: true };
  }
  return {
    url: new URL(azureEventGridTopic?.endpoint ?? ""),
    query: { "api-version": "2018-01-01" },
    headers: {
      ...(await getEventGridHeaders(context, source, signal)),
      "content-type": "application/cloudevents-batch+json; charset=utf-8",
    },
    json: [{ ...attributes, datacontenttype: "application/json", data }],
    hasSecretBody: true,
  };
}

/** `source` must be valid. Rejects with a `TriggerError` unless the destination returns 2xx. */
export function sendCloudEvent(context: ControllerContext, source: CloudEventSource, event: CloudEvent): Promise<void> {
  const timeoutMs = Math.max(context.policy.timeoutMs, MIN_TIMEOUT_MS);
  async function sendRequest(signal: AbortSignal): Promise<void> {
    const request = await buildRequest(context, source, event, signal);
    const response = await sendOnce(request, { allowLinkLocal: context.policy.allowLinkLocal }, signal);
    if (response.status < 200 || response.status > 299) throw createStatusError(getEndpoint(request.url), response);
  }
  return runWithTimeout(timeoutMs, sendRequest, () => {
    throw new TriggerError("timeout", `the destination did not respond within ${timeoutMs / 1000}s`);
  });
}
