// The blockers that need a change to an object. No chart value resolves them.

import type { ClusterView } from "../../../engine/admission/cluster-view.ts";
import { type Finding, isError } from "../../../engine/admission/finding.ts";
import { predictsFailedReads } from "../../../engine/admission/reference-failures.ts";
import { validateObject } from "../../../engine/admission/validate.ts";
import { parseBoolean } from "../../../engine/api/annotations.ts";
import type { KubeObject, Trigger } from "../../../engine/api/common.ts";
import { API, buildApiPath } from "../../../engine/api/paths.ts";
import type { ScalableObject } from "../../../engine/api/scalable.ts";
import type { TriggerAuthentication } from "../../../engine/api/trigger-authentication.ts";
import type { KubeClient } from "../../../engine/kube/client.ts";
import { getTriggerIndex } from "../../../engine/scaling/trigger-config.ts";
import { SHARE_LABEL_PREFIX } from "../../../engine/triggers/clients/kubernetes.ts";
import { schedule, timeZone } from "../../../engine/triggers/scalers/cron/schedule.ts";
import { formatObjectName } from "../../cluster/objects.ts";
import { ignoreForbiddenOrNotFound } from "../../cluster/optional.ts";
import { listEventSources } from "../../lint/cluster.ts";
import { findWindowDifference, type WindowDifference } from "./cron.ts";
import type { MigrationFinding } from "./finding.ts";

const DANGLING_REFERENCE_RULES = ["authentication-missing", "secret-missing", "variable-missing"];

export function findAuthentication(
  { metadata }: ScalableObject,
  { authenticationRef: ref }: Trigger,
  view: ClusterView,
): TriggerAuthentication | undefined {
  return ref && view.getAuthentication(ref.kind ?? "TriggerAuthentication", metadata.namespace ?? "", ref.name).found;
}

function toBlocker({ rule, path, message }: Finding, prefix = ""): MigrationFinding {
  return { severity: "blocker", rule, message: `${prefix}${path}: ${message}` };
}

function checkValidation(object: ScalableObject, view: ClusterView): MigrationFinding[] {
  const findings = validateObject(object, view);
  const dangling = findings
    .filter((finding) => !isError(finding) && DANGLING_REFERENCE_RULES.includes(finding.rule))
    .map((finding): MigrationFinding => {
      const trigger = object.spec.triggers[getTriggerIndex(finding) ?? -1];
      const severity = trigger && predictsFailedReads(object, trigger, view) ? "blocker" : "warning";
      return { ...toBlocker(finding), severity, remedy: "create it, or remove the reference" };
    });
  const tlsWarnings = findings
    .filter(({ rule }) => rule === "certificate-verification")
    .map((finding): MigrationFinding => ({ ...toBlocker(finding), severity: "warning" }));
  const authentications = new Set(object.spec.triggers.flatMap((item) => findAuthentication(object, item, view) ?? []));
  const authenticationErrors = [...authentications].flatMap((authentication) =>
    validateObject(authentication, view)
      .filter(isError)
      .map((finding) => toBlocker(finding, `${authentication.kind} ${authentication.metadata.name}: `)),
  );
  return [
    ...findings.filter(isError).map((finding) => toBlocker(finding)),
    ...authenticationErrors,
    ...dangling,
    ...tlsWarnings,
  ];
}

const differenceCache = new Map<string, WindowDifference | undefined>();

function checkCronWindow({ type, metadata = {} }: Trigger, index: number): MigrationFinding[] {
  if (type !== "cron") return [];
  const [start, end] = [metadata.start, metadata.end].map((text = "") => schedule.safeParse(text.trim()).data);
  const timezone = timeZone.safeParse(metadata.timezone?.trim() ?? "").data;
  // Validation reports an invalid window.
  if (!start || !end || !timezone) return [];
  const window = { start, end, timezone };
  const key = JSON.stringify(window);
  if (!differenceCache.has(key)) differenceCache.set(key, findWindowDifference(window, Date.now()));
  const difference = differenceCache.get(key);
  if (!difference) return [];
  const message = `spec.triggers[${index}]: the cron window is open only on ${difference.openOn} from ${difference.from} until ${difference.until}`;
  return [
    {
      severity: "blocker",
      rule: "cron-window",
      message,
      remedy: "make start and end alternate, with one trigger per window",
    },
  ];
}

async function checkSharedService(
  kube: KubeClient,
  owner: string | undefined,
  { type, metadata = {} }: Trigger,
): Promise<MigrationFinding[]> {
  if (type !== "metrics-api" || !parseBoolean(metadata.aggregateFromKubeServiceEndpoints?.trim() ?? "")) return [];
  const [name, namespace] = URL.parse(metadata.url ?? "")?.hostname.split(".") ?? [];
  if (!name || !namespace || namespace === owner) return [];
  const label = `${SHARE_LABEL_PREFIX}${owner}`;
  const service = await kube
    .get<KubeObject>(buildApiPath(API.Service, namespace, name))
    .catch(ignoreForbiddenOrNotFound);
  if (service?.metadata.labels?.[label] === "true") return [];
  const message = `Service ${namespace}/${name} is not shared with this namespace${service ? "" : ", or cannot be read"}`;
  const remedy = `kubectl label service ${name} -n ${namespace} ${label}=true`;
  return [{ severity: "blocker", rule: "service-not-shared", message, remedy }];
}

export async function checkObject(
  kube: KubeClient,
  object: ScalableObject,
  view: ClusterView,
): Promise<MigrationFinding[]> {
  const { namespace } = object.metadata;
  const { triggers } = object.spec;
  const services = await Promise.all(triggers.map((trigger) => checkSharedService(kube, namespace, trigger)));
  const findings = [...checkValidation(object, view), ...triggers.flatMap(checkCronWindow), ...services.flat()];
  return findings.map((finding) => ({ ...finding, namespace, object: formatObjectName(object) }));
}

/** What differs for a CloudEventSource after the migration. Nothing here stops scaling, so none is a blocker. */
export async function checkCloudEventSources(
  kube: KubeClient,
  namespace: string | undefined,
): Promise<MigrationFinding[]> {
  return (await listEventSources(kube, namespace)).flatMap(({ kind, metadata, spec }) => {
    const differences = [
      kind === "CloudEventSource" && {
        message: "it gets only its own namespace's events from keda-ts, and those of every namespace from KEDA",
        remedy: "to keep receiving all events, replace it with a ClusterCloudEventSource",
      },
      spec?.destination?.azureEventGridTopic && {
        message: "Event Grid gets the controller's Azure identity only by allow-list",
        remedy: `if it uses podIdentity, add ${metadata.namespace ?? "the cluster object namespace"} to controller.allowIdentity`,
      },
    ];
    const subject = { namespace: metadata.namespace, object: `${kind.toLowerCase()}/${metadata.name}` };
    return differences.flatMap((difference): MigrationFinding[] =>
      difference ? [{ severity: "warning", rule: "cloud-event-source", ...subject, ...difference }] : [],
    );
  });
}
