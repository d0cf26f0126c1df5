// Job names are a pure function of the Jobs that exist. Two leaders therefore request the same names, and the API
// server rejects the later request with 409, however long it was delayed.
import { createHash } from "node:crypto";
import type { ScaledJob } from "../../api/scaled-job.ts";
import type { Job } from "../../api/workloads.ts";

/** The first sequence number of a Job's batch. Lower numbers are not used again while that Job exists. */
export const BATCH_START_ANNOTATION = "keda-ts.dev/batch-start";

/** With the suffix, 57 characters: an Indexed Job's host names add up to 6, and must fit in 63. */
const MAX_PREFIX_LENGTH = 48;
const SUFFIX_LENGTH = 8;

export interface JobName {
  name: string;
  sequence: number;
}

function formatJobName({ metadata }: ScaledJob, sequence: number): string {
  const prefix = metadata.name.slice(0, MAX_PREFIX_LENGTH).replace(/[.-]+$/, "");
  const hash = createHash("sha256").update(`${metadata.uid}/${sequence}`).digest("hex");
  return `${prefix}-${hash.slice(0, SUFFIX_LENGTH)}`;
}

function parseBatchStart({ metadata }: Job): number {
  const raw = metadata.annotations?.[BATCH_START_ANNOTATION] ?? "";
  return /^\d{1,15}$/.test(raw) ? Number(raw) : 0;
}

/** Yields unused names without end. The gaps in the latest batch come first, because their requests may be in flight. */
export function* generateJobNames(
  object: ScaledJob,
  jobs: readonly Job[],
  reservedNames: readonly string[] = [],
): Generator<JobName, never> {
  const usedNames = new Set([...jobs.map(({ metadata }) => metadata.name), ...reservedNames]);
  for (let sequence = jobs.reduce((start, job) => Math.max(start, parseBatchStart(job)), 0); ; sequence++) {
    const name = formatJobName(object, sequence);
    if (!usedNames.has(name)) yield { name, sequence };
  }
}
