// The queries and rules that distinguish an idle workload from lost data, when a query's result is empty or NaN.
// They use only what the server stores, so the outcome is the same after the controller restarts.

export interface Selector {
  /** Empty if the name is in `matchers`, or absent. */
  metricName: string;
  /** Each label matcher, as PromQL. */
  matchers: string[];
  /** The matchers on `job` and `instance`, which also apply to `up`. */
  targetMatchers: string[];
}

export type Labels = Record<string, string>;

export interface Sample {
  labels: Labels;
  value: number;
}

export interface ScrapeHealth {
  /** The evaluation time, by the server's clock. */
  timeSeconds: number | undefined;
  hasTargets: boolean;
  /** Whether `up` had samples `WARM_UP_SECONDS` ago. */
  hasHistory: boolean;
  /** Whether a selector's `targetMatchers` match targets, and all of them are down. */
  hasDownSelection: boolean;
  /** The labels of each target that is down, and of each job, or job in a namespace, whose targets are all down. */
  downGroups: Labels[];
}

/** How long a server may need after it starts to scrape every target twice, as `rate()` requires. */
const WARM_UP_SECONDS = 300;
/** Includes a target that has recovered and has only one sample, which is too few for `rate()`. */
const DOWN_TARGETS = "up == 0 or (up and sum_over_time(up[2m]) == 1 and min_over_time(up[2m]) == 0)";
const GROUP_LABELS = ["job", "namespace", "instance"];
/** How long a target that is down counts as a source of the series that it last produced. */
const PRODUCER_LOOKBACK = "24h";
/** Shorter, because a query without a filter loads the samples of every target. */
const UNFILTERED_PRODUCER_LOOKBACK = "1h";
/** Proxies commonly limit the request line to 8 KiB. */
const MAX_ENCODED_QUERY_LENGTH = 6000;

function joinDistinctExpressions(expressions: string[]): string {
  return [...new Set(expressions)].join(" or ");
}

/** Builds a query whose samples are distinguished by their `check` label. */
export function buildHealthQuery(selectors: Selector[]): string {
  const selections = selectors.map(({ targetMatchers }) => `max(up{${targetMatchers.join(",")}}) == 0`);
  const checks = {
    time: "vector(time())",
    targets: "count(up)",
    history: `count(up offset ${WARM_UP_SECONDS}s)`,
    selection: joinDistinctExpressions(selections),
    // A replacement pod has a new `instance`, and a recording rule has none, so whole jobs are checked too.
    down: `count by (job, instance) (${DOWN_TARGETS}) or max by (job, namespace) (up) == 0 or max by (job) (up) == 0`,
  };
  const queries = Object.entries(checks).map(([name, query]) => `label_replace(${query}, "check", "${name}", "", "")`);
  return joinDistinctExpressions(queries);
}

export function parseScrapeHealth(samples: Sample[]): ScrapeHealth {
  const byCheck = Map.groupBy(samples, ({ labels }) => labels.check);
  // Some back ends add external labels to a result.
  const groups = (byCheck.get("down") ?? []).map(({ labels }) =>
    Object.entries(labels).filter(([name]) => GROUP_LABELS.includes(name)),
  );
  return {
    timeSeconds: byCheck.get("time")?.[0]?.value,
    hasTargets: byCheck.has("targets"),
    hasHistory: byCheck.has("history"),
    hasDownSelection: byCheck.has("selection"),
    downGroups: groups.filter((entries) => entries.length > 0).map((entries) => Object.fromEntries(entries)),
  };
}

/** Returns the server's uptime in whole seconds, at least 1, or undefined if the warm-up is over or a time is unknown. */
export function getWarmUpSeconds({ timeSeconds }: ScrapeHealth, startTimeMs: number | undefined): number | undefined {
  if (timeSeconds === undefined || startTimeMs === undefined) return undefined;
  const uptimeSeconds = timeSeconds - startTimeMs / 1000;
  return Math.abs(uptimeSeconds) < WARM_UP_SECONDS ? Math.max(1, Math.floor(uptimeSeconds)) : undefined;
}

/** Builds a query that has a result if a target has been scraped less than twice since the server started. */
export function buildPendingTargetsQuery(uptimeSeconds: number): string {
  return `count(up unless count_over_time(up[${uptimeSeconds}s]) >= 2)`;
}

/** A JSON string is a valid PromQL string, and the escaped characters are RE2's metacharacters. */
function formatAnyOfMatcher(name: string, groups: Labels[]): string {
  const values = new Set(groups.map((labels) => labels[name] ?? ""));
  const alternatives = [...values].map((value) => value.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&"));
  return `${name}=~${JSON.stringify(alternatives.join("|"))}`;
}

/** Builds a query for the targets that produced the selectors' series. The result may include targets that are up. */
export function buildProducersQuery(selectors: Selector[], downGroups: Labels[]): string {
  const buildQuery = (filters: string[][], lookback: string): string => {
    const ranges = selectors.flatMap(({ metricName, matchers }) =>
      filters.map((filter) => `${metricName}{${[...matchers, ...filter].join(",")}}[${lookback}]`),
    );
    return joinDistinctExpressions(
      ranges.map((range) => `count by (${GROUP_LABELS.join(", ")}) (last_over_time(${range}))`),
    );
  };
  const byLabelNames = Map.groupBy(downGroups, (labels) => Object.keys(labels).sort().join());
  const filters = [...byLabelNames].map(([names, groups]) =>
    names.split(",").map((name) => formatAnyOfMatcher(name, groups)),
  );
  const filtered = buildQuery(filters, PRODUCER_LOOKBACK);
  const isTooLong = new URLSearchParams({ query: filtered }).toString().length > MAX_ENCODED_QUERY_LENGTH;
  return isTooLong ? buildQuery([[]], UNFILTERED_PRODUCER_LOOKBACK) : filtered;
}

export function hasDownProducer(producers: Sample[], downGroups: Labels[]): boolean {
  const formatKey = (labels: Labels, names: string[]): string =>
    JSON.stringify(GROUP_LABELS.map((name) => (names.includes(name) ? labels[name] : null)));
  const downKeys = new Set(downGroups.map((labels) => formatKey(labels, GROUP_LABELS)));
  const groupings = [["job", "instance"], ["job", "namespace"], ["job"]];
  return producers.some(({ labels }) => groupings.some((names) => downKeys.has(formatKey(labels, names))));
}
