import type { CloudEventSource } from "../../api/cloud-event-source.ts";
import { parseUrl } from "../../net/url.ts";
import { type ClusterView, reportNotFound } from "../cluster-view.ts";
import { type FindingReporter, sanitizeForMessage } from "../finding.ts";

/** The rules that need no other object. */
export function checkEventSourceSpec({ spec }: CloudEventSource, report: FindingReporter): void {
  const { http, azureEventGridTopic: topic } = spec.destination;
  const reportError = (path: string[], message: string): void =>
    report("error", "event-destination", ["spec", ...path], message);
  if (http) {
    if (!parseUrl(http.uri, ["http", "https"]))
      reportError(["destination", "http", "uri"], "uri must be a URL that starts with http:// or https://");
    const message = "azureEventGridTopic is ignored, because http is set: give each destination its own object";
    if (topic) report("warning", "unused-setting", ["spec", "destination", "azureEventGridTopic"], message);
    if (spec.authenticationRef)
      report("warning", "unused-setting", ["spec", "authenticationRef"], "an http destination gets no credentials");
  } else if (topic) {
    if (!parseUrl(topic.endpoint, ["https"]))
      reportError(
        ["destination", "azureEventGridTopic", "endpoint"],
        "endpoint must be a URL that starts with https://",
      );
    if (!spec.authenticationRef?.name)
      reportError(
        ["authenticationRef"],
        "Event Grid needs authenticationRef, with accessKey or an azure-workload identity",
      );
  } else reportError(["destination"], "destination needs http or azureEventGridTopic");
  if (spec.eventSubscription?.includedEventTypes && spec.eventSubscription.excludedEventTypes) {
    const message = "set either includedEventTypes or excludedEventTypes, not both";
    report("error", "event-subscription", ["spec", "eventSubscription"], message);
  }
}

export function checkEventSource(source: CloudEventSource, view: ClusterView, report: FindingReporter): void {
  checkEventSourceSpec(source, report);
  const { name, kind = "TriggerAuthentication" } = source.spec.authenticationRef ?? {};
  if (!name || source.spec.destination.http) return;
  const lookup = view.getAuthentication(kind, source.metadata.namespace ?? view.clusterObjectNamespace, name);
  const path = ["spec", "authenticationRef", "name"];
  reportNotFound(lookup, `${kind} ${sanitizeForMessage(name)}`, "authentication-missing", path, report);
}
