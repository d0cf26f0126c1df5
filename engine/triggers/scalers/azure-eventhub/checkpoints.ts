// Where each SDK stores a partition's checkpoint in Blob Storage, and in which format.
import type { HttpResponse } from "../../../net/http.ts";
import { TriggerError } from "../../../util/errors.ts";
import { parseInteger } from "../../parameters/types.ts";

export interface CheckpointSource {
  /** The namespace's host name. */
  host: string;
  hubName: string;
  consumerGroup: string;
  checkpointStrategy: string | undefined;
  blobContainer: string | undefined;
}

export interface CheckpointLayout {
  container: string;
  /** The names to try, in order. */
  getBlobNames(partitionId: string): string[];
  /** The sequence number of the last processed event. Undefined if the blob is a lease with no checkpoint yet. */
  parse(response: HttpResponse): number | undefined;
}

function createFormatError(): TriggerError {
  const remediation = "check checkpointStrategy and blobContainer";
  return new TriggerError("invalid-response", "a checkpoint blob has no sequence number", { remediation });
}

/** The SDKs write `SequenceNumber`, `sequenceNumber` or `sequence_number`. */
function normalizeFields(value: unknown): Record<string, unknown> {
  if (typeof value !== "object" || value === null) throw createFormatError();
  const entries = Object.entries(value).map(([name, field]) => [name.toLowerCase().replaceAll("_", ""), field]);
  return Object.fromEntries(entries);
}

function parseBody({ body }: HttpResponse): Record<string, unknown> {
  try {
    return normalizeFields(JSON.parse(body.replace(/^\uFEFF/, "")));
  } catch {
    throw createFormatError();
  }
}

function getSequenceNumber({ offset, sequencenumber }: Record<string, unknown>): number | undefined {
  const isStartOfStream = offset === null || offset === "-1";
  if (isStartOfStream && !sequencenumber) return undefined;
  if (!Number.isSafeInteger(sequencenumber)) throw createFormatError();
  return sequencenumber as number;
}

function parseLease(response: HttpResponse): number | undefined {
  return getSequenceNumber(parseBody(response));
}

function parseGoLease(response: HttpResponse): number | undefined {
  const { checkpoint } = parseBody(response);
  return checkpoint === null ? undefined : getSequenceNumber(normalizeFields(checkpoint));
}

function parseMetadata({ headers }: HttpResponse): number {
  const sequenceNumber = parseInteger(String(headers["x-ms-meta-sequencenumber"]));
  if (sequenceNumber === undefined) throw createFormatError();
  return sequenceNumber;
}

export function getCheckpointLayout(source: CheckpointSource): CheckpointLayout {
  const { host, hubName, consumerGroup, checkpointStrategy, blobContainer } = source;
  const buildLayout = (parse: CheckpointLayout["parse"], ...prefixes: string[]): CheckpointLayout => ({
    container: blobContainer ?? "",
    getBlobNames: (partitionId) => Array.from(new Set(prefixes), (prefix) => `${prefix}${partitionId}`),
    parse,
  });
  if (checkpointStrategy === "goSdk") return buildLayout(parseGoLease, "");
  if (checkpointStrategy === "dapr") return buildLayout(parseGoLease, `dapr-${hubName}-${consumerGroup}-`);
  if (checkpointStrategy === "blobMetadata") {
    // KEDA's name comes first. Most SDKs convert the whole name to lower case, and Go's converts none of it.
    const buildPrefix = (group: string): string => `${host}/${hubName}/${group}/checkpoint/`;
    const prefix = buildPrefix(consumerGroup);
    return buildLayout(parseMetadata, buildPrefix(consumerGroup.toLowerCase()), prefix.toLowerCase(), prefix);
  }
  if (checkpointStrategy !== "azureFunction" && blobContainer) return buildLayout(parseLease, `${consumerGroup}/`);
  return { ...buildLayout(parseLease, `${host}/${hubName}/${consumerGroup}/`), container: "azure-webjobs-eventhub" };
}
