// The AdmissionReview envelope.
import { z } from "zod";
import type { KedaResource } from "../../engine/admission/cluster-view.ts";
import { type Finding, isError } from "../../engine/admission/finding.ts";
import type { FieldEdit } from "../../engine/admission/normalize.ts";
import { KEDA_GROUP } from "../../engine/api/common.ts";

const objectSchema = z.looseObject({ kind: z.string(), metadata: z.looseObject({}) });
const reviewSchema = z.object({
  request: z.object({
    uid: z.string().min(1),
    operation: z.enum(["CREATE", "UPDATE", "DELETE", "CONNECT"]),
    namespace: z.string().optional(),
    subResource: z.string().optional(),
    dryRun: z.boolean().nullish(),
    options: z.object({ fieldManager: z.string().optional() }).nullish(),
    object: objectSchema.nullish(),
    oldObject: objectSchema.nullish(),
  }),
});

type RawAdmissionRequest = z.infer<typeof reviewSchema>["request"];

/** Of a create or an update. The object's spec may have any shape. */
export interface AdmissionRequest extends Omit<RawAdmissionRequest, "object" | "oldObject"> {
  object: KedaResource;
  oldObject?: KedaResource | null;
  /** The `timeout` query parameter: how long the API server waits for the response. */
  timeoutMs?: number;
}

export interface AdmissionResult {
  findings: Finding[];
  edits?: FieldEdit[];
}

/** Returns the request, or an error message if `body` is not an AdmissionReview. */
export function parseReview(body: unknown): RawAdmissionRequest | string {
  const { data, error } = reviewSchema.safeParse(body);
  if (!data) return `not an AdmissionReview: ${error.issues[0]?.path.join(".") || "the body"} is missing or malformed`;
  const { request } = data;
  const isWrite = request.operation === "CREATE" || request.operation === "UPDATE";
  return isWrite && !request.object ? "not an AdmissionReview: request.object is missing" : request;
}

const MAX_ERRORS = 25;
/** Past 4,096 characters in all, the API server cuts warnings short and drops the rest. */
const MAX_WARNING_CHARACTERS = 3900;

// The API server drops a warning that holds a control character.
function formatFinding({ path, message }: Finding): string {
  return `${path}: ${message}`.replace(/\p{C}+/gu, " ");
}

function getWarnings(findings: Finding[]): string[] {
  const all = findings.filter(({ severity }) => severity === "warning").map(formatFinding);
  let total = 0;
  const retained = all.filter(({ length }) => {
    total += length;
    return total <= MAX_WARNING_CHARACTERS;
  });
  return [...retained, ...formatOmitted(all.length - retained.length)];
}

function formatOmitted(count: number): string[] {
  return count > 0 ? [`and ${count} more: see kubectl keda lint`] : [];
}

/** As Invalid, kubectl lists the causes by field, and does not print the manifest back with its passwords. */
function buildDenialStatus(errors: Finding[], { kind, metadata }: KedaResource): object {
  const listed = errors.slice(0, MAX_ERRORS);
  const causes = listed.map(({ path, message }) => ({ reason: "FieldValueInvalid", field: path, message }));
  const message = [...listed.map(formatFinding), ...formatOmitted(errors.length - listed.length)].join("\n");
  return { code: 422, reason: "Invalid", message, details: { group: KEDA_GROUP, kind, name: metadata.name, causes } };
}

function toJsonPatch(edits: FieldEdit[]): string {
  const operations = edits.map(({ pathSegments, value }) => ({
    op: value === undefined ? "remove" : "add",
    path: pathSegments.map((segment) => `/${String(segment).replaceAll("~", "~0").replaceAll("/", "~1")}`).join(""),
    value,
  }));
  return Buffer.from(JSON.stringify(operations)).toString("base64");
}

export function buildAdmissionResponse(
  request: Pick<AdmissionRequest, "uid" | "object">,
  { findings, edits = [] }: AdmissionResult,
): object {
  const errors = findings.filter(isError);
  const warnings = getWarnings(findings);
  const allowed = errors.length === 0;
  const response = {
    uid: request.uid,
    allowed,
    ...(warnings.length > 0 && { warnings }),
    ...(!allowed && { status: buildDenialStatus(errors, request.object) }),
    ...(allowed && edits.length > 0 && { patchType: "JSONPatch", patch: toJsonPatch(edits) }),
  };
  return { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response };
}
