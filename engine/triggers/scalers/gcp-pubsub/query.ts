// The parameters and the Cloud Monitoring query. Each value in the query matches a pattern, so none needs escaping.
import { GCP_PROJECT } from "../../../credentials/cloud/gcp-account.ts";
import type { Values } from "../../definition.ts";
import { gcpParameters } from "../../parameters/gcp.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { defineParameterType } from "../../parameters/types.ts";

const NAME = new RegExp(
  `^(?:projects/(${GCP_PROJECT.source})/(?:subscriptions|topics)/)?([a-z][\\w.~+%-]{2,254})$`,
  "i",
);

const pubSubName = defineParameterType("an ID, or projects/PROJECT/KIND/ID", (full) => {
  const [, project, id] = NAME.exec(full) ?? [];
  return id === undefined ? undefined : { full, project, id };
});

/** Parses to the metric name: `num_undelivered_messages`. */
const metricMode = defineParameterType("a Pub/Sub metric such as OldestUnackedMessageAge", (input) => {
  if (input === "SubscriptionSize") return "num_undelivered_messages";
  if (!/^[a-z][\w/]*$/i.test(input)) return undefined;
  return input.replace(/(?<=.)(?=[A-Z][a-z])|(?<=[a-z\d])(?=[A-Z])/g, "_").toLowerCase();
});

/** Parses to the function call in the query: `percentile(value, 95)`. */
const aggregation = defineParameterType("mean, median, variance, stddev, sum, count or percentile0..100", (input) => {
  const percentile = /^percentile(\d\d?|100)$/.exec(input)?.[1];
  if (percentile) return `percentile(value, ${Number(percentile)})`;
  return /^(mean|median|variance|stddev|sum|count)$/.test(input) ? `${input}(value)` : undefined;
});

const from = ["metadata", "env"] as const;
export const parameters = {
  subscriptionName: param.custom(pubSubName, "The subscription to measure.", { from }),
  topicName: param.custom(pubSubName, "The topic to measure, instead of a subscription.", { from }),
  mode: param.custom(metricMode, "The Pub/Sub metric, in PascalCase.", { default: "SubscriptionSize" }),
  ...defineTargetParameters("value", "activationValue", { default: "10" }),
  aggregation: param.custom(aggregation, "The function that reduces a distribution to one number."),
  timeHorizon: param.duration("The query window. Default: 2 minutes, or 5 with an aggregation."),
  valueIfNull: param.number("The value when there is no data. If unset, no data is an error."),
  ...gcpParameters,
};

export type PubSubValues = Values<typeof parameters>;

export function buildMonitoringQuery(project: string, id: string, values: PubSubValues): string {
  const { subscriptionName, mode, aggregation, timeHorizon } = values;
  const kind = subscriptionName ? "subscription" : "topic";
  const seconds = timeHorizon ? Math.ceil(timeHorizon / 1000) : aggregation ? 300 : 120;
  return [
    `fetch pubsub_${kind}`,
    `metric 'pubsub.googleapis.com/${kind}/${mode}'`,
    `filter (resource.project_id == '${project}' && resource.${kind}_id == '${id}')`,
    `within ${seconds}s`,
    ...(aggregation ? ["align delta(3m)", "every 3m", `group_by [], ${aggregation}`] : []),
  ].join(" | ");
}
