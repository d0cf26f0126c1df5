// Detects when sampled per-consumer counts may omit a delivery. Their sum cannot show it, because a completion on
// another consumer cancels it out, so the queue's total must not have risen for as long as a sample can be old.

/** RabbitMQ's 5 s statistics interval, 1 s until an idle channel reports, and 1 s for which a listing is shared. */
const MAX_SAMPLE_AGE_MS = 7000;
/** Between look-ups further apart than this, a total that fell may also have risen. */
const MAX_LOOKUP_GAP_MS = 3000;
/** A busy queue may never pause, so after this long the samples are used as they are. */
const MAX_WAIT_MS = 120_000;

export interface StatisticsLag {
  at: number;
  /** InFlightWork.queueCount by trigger index, or 0. */
  queueCounts: readonly number[];
  deliveredAt: number;
  /** Since when the samples have continuously been older than a delivery. */
  laggingSince?: number;
}

export function updateStatisticsLag(
  previous: StatisticsLag | undefined,
  queueCounts: readonly number[],
  at: number,
): StatisticsLag {
  const hasDelivery = queueCounts.some((count, index) => {
    const change = count - (previous?.queueCounts[index] ?? 0);
    return change > 0 || (change < 0 && at - (previous?.at ?? at) > MAX_LOOKUP_GAP_MS);
  });
  const deliveredAt = hasDelivery ? at : (previous?.deliveredAt ?? Number.NEGATIVE_INFINITY);
  const isLagging = queueCounts.some((count) => count > 0) && at - deliveredAt < MAX_SAMPLE_AGE_MS;
  return { at, queueCounts, deliveredAt, laggingSince: isLagging ? (previous?.laggingSince ?? at) : undefined };
}

export function isAwaitingStatistics(lag: StatisticsLag | undefined): boolean {
  return lag?.laggingSince !== undefined && lag.at - lag.laggingSince < MAX_WAIT_MS;
}
