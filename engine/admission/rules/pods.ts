// Checks the containers, variables and resource requests that triggers refer to.
import type { Trigger } from "../../api/common.ts";
import { parseQuantity } from "../../api/quantity.ts";
import { isResourceTrigger, type ScalableObject } from "../../api/scalable.ts";
import { getBuiltInKind } from "../../api/scaled-object.ts";
import type { Container, LimitRange, PodSpec, Quantities, Resources, Workload } from "../../api/workloads.ts";
import { isSidecar } from "../../scaling/pod-usage.ts";
import { formatSuggestion } from "../../util/closest-match.ts";
import { type ClusterView, reportNotFound } from "../cluster-view.ts";
import { type FieldPath, type FindingReporter, isRecord, sanitizeForMessage } from "../finding.ts";
import { describeTarget } from "./conflicts.ts";
import { createTriggerReporter } from "./triggers.ts";

/** A custom kind or a file may have values of any type in these fields. */
function filterRecords<T>(list: T[] | undefined): T[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

function getNames(list: { name: string }[]): string[] {
  return list.map(({ name }) => String(name));
}

function checkVariables(
  object: ScalableObject,
  pod: PodSpec,
  workload: Workload | undefined,
  report: FindingReporter,
): void {
  const envSource = object.kind === "ScaledObject" ? object.spec.scaleTargetRef : object.spec;
  const containers = filterRecords(pod.containers);
  const containerName = envSource.envSourceContainerName;
  const container = containerName ? containers.find(({ name }) => name === containerName) : containers[0];
  if (containerName && !container) {
    const path: FieldPath = ["spec", ...(workload ? ["scaleTargetRef"] : []), "envSourceContainerName"];
    const message = `the pod has no container ${sanitizeForMessage(containerName)}${formatSuggestion(containerName, getNames(containers))}`;
    report("warning", "container-missing", path, message, workload);
  }
  if (!container || filterRecords(container.envFrom).length > 0) return;
  const variables = getNames(filterRecords(container.env));
  for (const [index, { metadata }] of object.spec.triggers.entries()) {
    for (const [key, value] of Object.entries(metadata)) {
      const name = value.trim();
      if (!key.endsWith("FromEnv") || !name || variables.includes(name)) continue;
      // The value itself, typed where its variable's name belongs, may be a password.
      const isName = /^[A-Z][A-Z_]*\d?$/.test(name);
      const message = `container ${container.name} has no variable ${isName ? name : "of this name"}${formatSuggestion(name, variables)}`;
      report("warning", "variable-missing", ["spec", "triggers", index, "metadata", key], message, workload);
    }
  }
}

function hasQuantity(resource: string, ...lists: (Quantities | undefined)[]): boolean {
  return lists.some((quantities) => (parseQuantity(String(quantities?.[resource] ?? 0)) ?? 0) > 0);
}

/** A limit with no request is the request too. */
function findContainersWithoutRequest({ type, metadata }: Trigger, pod: PodSpec, measured: Container[]): string[] {
  const hasRequest = (resources?: Resources): boolean => hasQuantity(type, resources?.requests, resources?.limits);
  const hasPodLevelResources = Object.keys({ ...pod.resources?.requests, ...pod.resources?.limits }).length > 0;
  if (!metadata.containerName && hasPodLevelResources) {
    // The pod's effective request applies, to which any container contributes.
    const contributors = [pod, ...measured, ...filterRecords(pod.initContainers)];
    if (contributors.some(({ resources }) => hasRequest(resources))) return [];
  }
  return getNames(measured.filter(({ resources }) => !hasRequest(resources)));
}

function hasDefaultRequest({ spec }: LimitRange, resource: string): boolean {
  return filterRecords(spec?.limits).some(
    (limit) => limit.type === "Container" && hasQuantity(resource, limit.defaultRequest, limit.default),
  );
}

export function checkPods(object: ScalableObject, view: ClusterView, report: FindingReporter): void {
  if (object.kind === "ScaledJob") {
    checkVariables(object, object.spec.jobTargetRef.template.spec ?? {}, undefined, report);
    return;
  }
  const { namespace = "" } = object.metadata;
  const { scaleTargetRef, triggers } = object.spec;
  const target = view.getWorkload(namespace, scaleTargetRef);
  reportNotFound(target, describeTarget(object), "target-missing", ["spec", "scaleTargetRef", "name"], report);
  const pod = target.found?.spec?.template?.spec;
  if (!pod) return;
  checkVariables(object, pod, target.found, report);

  for (const [index, trigger] of triggers.entries()) {
    if (!isResourceTrigger(trigger)) continue;
    const reportTrigger = createTriggerReporter(index, report);
    const containerName = trigger.metadata.containerName;
    const all = [...filterRecords(pod.containers), ...filterRecords(pod.initContainers)];
    const running = [...filterRecords(pod.containers), ...filterRecords(pod.initContainers).filter(isSidecar)];
    const measured = containerName ? all.filter(({ name }) => name === containerName) : running;
    if (containerName && measured.length === 0) {
      // Only a warning, since another webhook may add a sidecar of this name to the pods.
      const message = `${describeTarget(object)} has no container ${sanitizeForMessage(containerName)}${formatSuggestion(containerName, getNames(all))}`;
      reportTrigger("warning", "container-missing", ["metadata", "containerName"], message, target.found);
    }
    if ((trigger.metadata.type ?? trigger.metricType) !== "Utilization") continue;
    const missing = findContainersWithoutRequest(trigger, pod, measured);
    if (missing.length === 0 || view.getLimitRanges(namespace).some((item) => hasDefaultRequest(item, trigger.type)))
      continue;
    const severity = view.provisional || !getBuiltInKind(scaleTargetRef) ? "warning" : "error";
    const message = `Utilization is a share of the ${trigger.type} request, and ${describeTarget(object)} has none in container ${missing.join(", ")}: set resources.requests.${trigger.type}, or use AverageValue`;
    reportTrigger(severity, "missing-requests", ["metricType"], message, target.found);
  }
}
