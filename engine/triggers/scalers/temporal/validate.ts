import { closest } from "fastest-levenshtein";
import { parseBoolean } from "../../../api/annotations.ts";
import type { Trigger } from "../../../api/common.ts";
import type { Deprecation, ValidationContext } from "../../definition.ts";
import { checkTls } from "../../parameters/tls-parameters.ts";
import { filterKnownQueueTypes, type parameters, QUEUE_TYPES, type TemporalValues } from "./parameters.ts";

type TemporalValidationContext = ValidationContext<typeof parameters>;

const SELECT_FLAGS = ["selectAllActive", "selectUnversioned"] as const;
const MIGRATION_HINT =
  "move the workers to Worker Deployments, then set workerDeploymentName and workerDeploymentBuildId";

export function getDeprecations({ metadata }: Trigger): Deprecation[] {
  const getRawValue = (key: string): string => metadata[key]?.trim() ?? "";
  const isConfigured = (name: string): boolean => Boolean(getRawValue(name) || getRawValue(`${name}FromEnv`));
  const isVersioned = isConfigured("workerDeploymentName");
  const deprecations: Deprecation[] = [];

  for (const key of SELECT_FLAGS) {
    const value = parseBoolean(getRawValue(key));
    if (value === false) {
      deprecations.push({ key, message: `${key} is deprecated, and false is its default`, rewrite: { remove: [key] } });
    } else if (value && !isVersioned) {
      const hint =
        key === "selectUnversioned" ? `remove it if the workers are unversioned, or ${MIGRATION_HINT}` : MIGRATION_HINT;
      deprecations.push({ key, message: `${key} is deprecated: ${hint}` });
    }
  }

  const isContradicted =
    isConfigured("workerDeploymentBuildId") || SELECT_FLAGS.some((key) => parseBoolean(getRawValue(key)));
  for (const key of ["buildId", "buildIdFromEnv"].filter(getRawValue)) {
    const migrated = key.replace("buildId", "workerDeploymentBuildId");
    if (!isVersioned) deprecations.push({ key, message: `${key} is deprecated: ${MIGRATION_HINT}` });
    else if (!isContradicted) {
      const rewrite = { remove: [key], set: { [migrated]: getRawValue(key) } };
      deprecations.push({ key, message: `${key} is deprecated: with workerDeploymentName it is ${migrated}`, rewrite });
    }
  }
  return deprecations;
}

function checkVersion(values: Partial<TemporalValues>, { isSetOrUnresolved, report }: TemporalValidationContext): void {
  const [name, build] = ["workerDeploymentName", "workerDeploymentBuildId"] as const;
  if (isSetOrUnresolved(build) && !isSetOrUnresolved(name)) report("error", name, `${build} requires ${name}`);
  if (!isSetOrUnresolved(name)) return;
  if (!isSetOrUnresolved(build)) report("error", build, `${name} requires ${build}`);
  const conflicting = [
    ...["buildId" as const].filter(isSetOrUnresolved),
    ...SELECT_FLAGS.filter((flag) => values[flag]),
  ];
  for (const key of conflicting) report("error", key, `${key} cannot be combined with ${name}: remove ${key}`);
}

function checkQueueTypes(raw: string[], { report }: TemporalValidationContext): void {
  const known: string[] = filterKnownQueueTypes(raw);
  if (raw.length === 0) report("error", "queueTypes", `queueTypes names none of ${QUEUE_TYPES.join(", ")}`);
  for (const type of raw.filter((candidate) => !known.includes(candidate)).slice(0, 5)) {
    const displayed = type.slice(0, 40);
    const hint = `did you mean ${closest(displayed.toLowerCase(), QUEUE_TYPES)}?`;
    const message = `${JSON.stringify(displayed)} is not a queue type, so it counts nothing: ${hint}`;
    report(known.length > 0 ? "warning" : "error", "queueTypes", message);
  }
}

/** KEDA 2.20 uses TLS only with apiKey or cert, and otherwise ignores ca and tlsServerName. */
function checkImpliedTls({ isSet, isSetOrUnresolved, report }: TemporalValidationContext): void {
  const name = (["tlsServerName", "ca"] as const).find(isSet);
  if (!name || (["enableTLS", "apiKey", "cert"] as const).some(isSetOrUnresolved)) return;
  const message = `${name} enables TLS, which KEDA does only with apiKey or cert: set enableTLS to "true", or to "false" if the server has no TLS`;
  report("warning", "enableTLS", message);
}

export function validateValues(values: Partial<TemporalValues>, validation: TemporalValidationContext): void {
  const { isSetOrUnresolved, report, owner } = validation;
  checkTls(validation);
  checkImpliedTls(validation);
  checkVersion(values, validation);
  if (values.queueTypes) checkQueueTypes(values.queueTypes, validation);
  if (values.apiKey && /[^ -~]/.test(values.apiKey)) {
    report("error", "apiKey", "apiKey contains a line break or a non-ASCII character: check the Secret");
  }
  const counted = values.workflowTaskQueueForCount ? "workflowTaskQueueForCount" : "taskQueue";
  if (values.includeRunningWorkflowCount && values[counted]?.includes("\\")) {
    report("warning", counted, "Temporal's SQL visibility finds no workflows on a queue with a backslash in its name");
  }
  if (values.includeRunningWorkflowCount !== false) return;
  if (isSetOrUnresolved("workflowTaskQueueForCount")) {
    const message = 'workflowTaskQueueForCount has no effect without includeRunningWorkflowCount: "true"';
    report("warning", "workflowTaskQueueForCount", message);
  } else if (owner.scalesToZero) {
    const message =
      'workers with no backlog and no running activity are scaled to zero, even while workflows are running: set includeRunningWorkflowCount to "true" to keep them';
    report("note", "includeRunningWorkflowCount", message);
  }
}
