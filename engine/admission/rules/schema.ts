// The checks that the API server makes from the CRD, for objects that have not been through it.

import { z } from "zod";
import defer * as eventSource from "../../api/cloud-event-source.ts";
import defer * as scaledJob from "../../api/scaled-job.ts";
import { scaledObjectSpec } from "../../api/scaled-object.ts";
import defer * as authentication from "../../api/trigger-authentication.ts";
import { findClosestMatch, formatSuggestion } from "../../util/closest-match.ts";
import type { KedaResource } from "../cluster-view.ts";
import {
  type FieldPath,
  type FindingReporter,
  formatPath,
  getValueAtPath,
  isRecord,
  sanitizeForMessage,
} from "../finding.ts";

export type ObjectOrigin = "stored" | "file";

export const OBJECT_NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

const strings = z.record(z.string(), z.string()).optional();
const metadata = z.looseObject({
  name: z.string().optional(),
  namespace: z.string().optional(),
  labels: strings,
  annotations: strings,
});

function buildObjectSchema(spec: z.ZodType): z.ZodObject {
  return z.object({ apiVersion: z.string().optional(), kind: z.string(), metadata, spec, status: z.any().optional() });
}

const SPEC_LOADERS: Record<KedaResource["kind"], () => z.ZodType> = {
  ScaledObject: () => scaledObjectSpec,
  ScaledJob: () => scaledJob.scaledJobSpec,
  TriggerAuthentication: () => authentication.authenticationSpec,
  ClusterTriggerAuthentication: () => authentication.authenticationSpec,
  CloudEventSource: () => eventSource.cloudEventSourceSpec,
  ClusterCloudEventSource: () => eventSource.cloudEventSourceSpec,
};

const schemasByKind = new Map<string, z.ZodObject>();

/** Built on first use, because each kind's schema adds milliseconds to a command. */
function getSchema(kind: KedaResource["kind"]): z.ZodObject {
  return schemasByKind.getOrInsertComputed(kind, () => buildObjectSchema(SPEC_LOADERS[kind]()));
}

const TYPE_NAMES: Record<string, string> = {
  string: "a string",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a mapping",
  record: "a mapping",
};

function describeIssue(issue: z.core.$ZodIssue, value: unknown): string {
  if (value === undefined) return "is required";
  switch (issue.code) {
    case "invalid_type": {
      const isScalar = typeof value !== "object";
      const quoted = typeof value === "string" && /^(-?\d+|true|false)$/.test(value);
      const advice = issue.expected === "string" && isScalar ? ": quote it" : quoted ? ": remove the quotes" : "";
      return `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}${advice}`;
    }
    case "invalid_value":
      return `must be one of ${issue.values.join(", ")}${formatSuggestion(String(value), issue.values.map(String))}`;
    case "too_small":
      return issue.origin === "number" ? `must be ${issue.minimum} or more` : "must not be empty";
    case "too_big":
      return `must be ${issue.maximum} or less`;
    default:
      return "has a value of the wrong type";
  }
}

/**
 * Returns whether every field has its type, so that the other rules can read the object.
 * A stored object has passed the cluster's CRD, which may be a newer one that allows more values than ours.
 */
export function checkSchema(object: KedaResource, origin: ObjectOrigin, report: FindingReporter): boolean {
  let isTyped = true;
  for (const issue of getSchema(object.kind).safeParse(object).error?.issues ?? []) {
    const pathSegments = issue.path as FieldPath;
    const value = getValueAtPath(object, pathSegments);
    const isFatal = value === undefined || issue.code === "invalid_type" || issue.code === "invalid_union";
    if (isFatal) isTyped = false;
    if (!isFatal && origin === "stored") continue;
    const field = formatPath(pathSegments.slice(pathSegments.findLastIndex((segment) => typeof segment === "string")));
    report("error", "schema", pathSegments, `${field} ${describeIssue(issue, value)}`);
  }
  return isTyped;
}

function unwrapOptional(schema: z.core.$ZodType): z.core.$ZodType {
  return schema instanceof z.ZodOptional ? schema.unwrap() : schema;
}

function* listFields(schema: z.core.$ZodType, path: string): Generator<{ name: string; path: string }> {
  const inner = unwrapOptional(schema);
  if (inner instanceof z.ZodArray) yield* listFields(inner.element, `${path}[]`);
  for (const [name, field] of Object.entries<z.ZodType>(inner instanceof z.ZodObject ? inner.shape : {})) {
    yield { name, path: `${path}.${name}` };
    yield* listFields(field, `${path}.${name}`);
  }
}

const fieldsByKind = new Map<string, { name: string; path: string }[]>();

/** The paths in this kind's spec that have a field of this name, such as `spec.advanced.scalingModifiers`. */
export function findFieldPaths(kind: KedaResource["kind"], name: string): string[] {
  const fields = fieldsByKind.getOrInsertComputed(kind, () => [...listFields(getSchema(kind).shape.spec, "spec")]);
  return fields.filter((field) => field.name === name).map(({ path }) => path);
}

function suggestFieldPath(kind: KedaResource["kind"], path: FieldPath, name: string, siblings: string[]): string {
  const closestMatch = findClosestMatch(name, siblings);
  if (closestMatch) return `; did you mean ${closestMatch}?`;
  const fieldPaths = findFieldPaths(kind, name);
  if (fieldPaths.length > 0) return `; it belongs at ${fieldPaths.slice(0, 2).join(" or ")}`;
  if (name === "deploymentName") return "; write name";
  return path.length === 3 && path[1] === "triggers" ? "; a trigger's parameters belong in its metadata" : "";
}

/** The API server drops these before a webhook is called, so only files can show them. */
export function checkUnknownFields(object: KedaResource, report: FindingReporter): void {
  const visitValue = (schema: z.core.$ZodType, value: unknown, pathSegments: FieldPath): void => {
    if (typeof value !== "object") return;
    const inner = unwrapOptional(schema);
    if (inner instanceof z.ZodArray && Array.isArray(value)) {
      for (const [index, item] of value.entries()) visitValue(inner.element, item, [...pathSegments, index]);
    }
    if (!(inner instanceof z.ZodObject) || inner.def.catchall || !isRecord(value)) return;
    for (const [name, field] of Object.entries(value)) {
      if (Object.hasOwn(inner.shape, name)) visitValue(inner.shape[name], field, [...pathSegments, name]);
      else {
        const advice = suggestFieldPath(object.kind, pathSegments, name, Object.keys(inner.shape));
        report("error", "unknown-field", [...pathSegments, name], `unknown field ${sanitizeForMessage(name)}${advice}`);
      }
    }
  };
  visitValue(getSchema(object.kind), object, []);
}
