// How often a trigger that runs the user's own query is polled when pollingInterval is not set.
import type { Trigger } from "../api/common.ts";
import type { MetricSpec } from "./definition.ts";

type PollLimits = Pick<MetricSpec, "defaultPollIntervalMs" | "readsPerSecond" | "queryTimeShare">;

/** A `Value` target moves once per sync period, so more reads would gain nothing. */
function applyToAverage({ metricType }: Trigger, limits: PollLimits): PollLimits {
  return metricType === "Value" ? {} : limits;
}

/** A paid or rate-limited API has a public name and requires TLS. It keeps KEDA's interval. */
export function getHttpQueryPollLimits(trigger: Trigger, url: URL | undefined): PollLimits {
  const isPrivate = url && (url.protocol === "http:" || /^[^.]+$|\.(svc|local|internal)$/.test(url.hostname));
  return isPrivate
    ? applyToAverage(trigger, { defaultPollIntervalMs: 3000, readsPerSecond: 100, queryTimeShare: 0.25 })
    : {};
}

export function getDatabasePollLimits(trigger: Trigger): PollLimits {
  return applyToAverage(trigger, { defaultPollIntervalMs: 5000, readsPerSecond: 50, queryTimeShare: 0.05 });
}
