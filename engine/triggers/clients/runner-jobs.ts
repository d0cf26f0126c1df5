// The sample and the work in flight of a CI service's job queue.
import type { MetricSample, Scaler } from "../definition.ts";
import type { InFlightWork } from "../in-flight.ts";
import { RecentWork } from "./recent-work.ts";

export interface RunningJob {
  id: number;
  /** Unset where the service does not report it. */
  runnerName?: string | null;
}

export interface RunnerJobs extends Pick<MetricSample, "incomplete"> {
  waitingCount: number;
  running: RunningJob[];
  details: MetricSample["details"];
}

/** A lookup costs as many requests as a read, and these APIs are rate-limited. Later ones reuse the latest result. */
const MAX_BUSY_LOOKUPS_PER_READ = 2;

function toInFlightWork({ running, incomplete }: RunnerJobs): InFlightWork {
  const formatIds = (jobs: RunningJob[]): string => `${jobs.map(({ id }) => id).sort()}`;
  const total = { count: running.length, incomplete };
  if (running.some(({ runnerName }) => !runnerName)) return { ...total, progress: formatIds(running) };
  const byRunner = Map.groupBy(running, ({ runnerName }) => runnerName as string);
  const consumers = [...byRunner].map(([name, jobs]) => ({
    id: name,
    name,
    count: jobs.length,
    progress: formatIds(jobs),
  }));
  return { ...total, consumers };
}

export function createRunnerReads(
  listJobs: (signal: AbortSignal) => Promise<RunnerJobs>,
  includesInFlight = true,
): Pick<Scaler, "read" | "readInFlight"> {
  const recent = new RecentWork();
  let latest: InFlightWork | undefined;
  let lookupCount = 0;
  return {
    async read(signal) {
      const jobs = await listJobs(signal);
      const { waitingCount: waiting, incomplete } = jobs;
      latest = recent.record(toInFlightWork(jobs));
      lookupCount = 0;
      const inFlight = latest.count;
      const counts = [
        { label: "queued jobs", value: waiting },
        { label: includesInFlight ? "running jobs" : "running jobs, not counted", value: inFlight },
      ];
      const value = includesInFlight ? waiting + inFlight : waiting;
      return {
        value,
        includesInFlight,
        incomplete,
        flow: { waiting, inFlight },
        details: [...counts, ...jobs.details],
      };
    },
    async readInFlight(signal) {
      if (latest?.count && (recent.getIfBusy() || lookupCount >= MAX_BUSY_LOOKUPS_PER_READ)) return latest;
      lookupCount++;
      latest = recent.record(toInFlightWork(await listJobs(signal)));
      return latest;
    },
  };
}
