import { z } from "zod";
import { TriggerError } from "../../util/errors.ts";
import { type AwsCaller, defineAwsTrigger, EXAMPLE_AUTH } from "../clients/aws-trigger.ts";
import { readPages } from "../clients/paging.ts";
import type { MetricSample, TriggerDefinition, Values } from "../definition.ts";
import { awsParameters } from "../parameters/aws.ts";
import { defineTargetParameters, param } from "../parameters/param.ts";
import { defineParameterType, parseInteger } from "../parameters/types.ts";

const MAX_PAGES = 10;
const UNIT =
  /^((Micro|Milli)seconds|Seconds|Percent|None|(Count|B(yte|it)s|(Kilo|Mega|Giga|Tera)b(yte|it)s)(\/Second)?)$/;

const dimensionList = defineParameterType("a list separated by ;", (input) =>
  input.split(";").map((item) => item.trim()),
);
const period = defineParameterType("1, 5, 10, 20, 30 or a multiple of 60", (input) => {
  const seconds = parseInteger(input) ?? 0;
  return [1, 5, 10, 20, 30].includes(seconds) || (seconds > 0 && seconds % 60 === 0) ? seconds : undefined;
});

const parameters = {
  namespace: param.string("The metric's namespace, such as `AWS/SQS`."),
  metricName: param.string("The metric."),
  dimensionName: param.custom(dimensionList, "The names of the metric's dimensions."),
  dimensionValue: param.custom(dimensionList, "The values of the dimensions, in the same order."),
  expression: param.string("A Metrics Insights query or a math expression, instead of a metric."),
  ...defineTargetParameters("targetMetricValue", "activationTargetMetricValue", { required: true }),
  minMetricValue: param.number("The value when there is no data.", { required: true }),
  ignoreNullValues: param.boolean("With `false`, no data is an error instead of `minMetricValue`.", {
    default: "true",
  }),
  metricStat: param.string("The statistic, such as `Sum` or `p99`.", { default: "Average" }),
  metricUnit: param.string("Selects the data points with this unit."),
  metricStatPeriod: param.custom(period, "The seconds that each data point covers.", { default: "300" }),
  metricCollectionTime: param.nonNegativeInteger("The query window, in seconds.", { default: "300" }),
  metricEndTimeOffset: param.number("Ends the window this many seconds ago.", { default: "0" }),
  awsAccountId: param.string("The source account, for cross-account observability."),
  ...awsParameters,
};
type CloudWatchValues = Values<typeof parameters>;

const responseSchema = z
  .lazy(() => {
    const result = z.object({ Values: z.array(z.number()).default([]), StatusCode: z.string().optional() });
    return z.object({ MetricDataResults: z.array(result), NextToken: z.string().nullish() });
  })
  .describe("metric data");

function buildQuery(values: CloudWatchValues): object {
  const { expression, dimensionName = [], dimensionValue = [], metricStatPeriod: Period, awsAccountId } = values;
  if (expression) return { Id: "q1", AccountId: awsAccountId, Expression: expression, Period };
  const Dimensions = dimensionName.map((Name, index) => ({ Name, Value: dimensionValue[index] }));
  const Metric = { Namespace: values.namespace, MetricName: values.metricName, Dimensions };
  const MetricStat = { Metric, Period, Stat: values.metricStat, Unit: values.metricUnit };
  return { Id: "c1", AccountId: awsAccountId, MetricStat, ReturnData: true };
}

async function readSample(callAws: AwsCaller, values: CloudWatchValues): Promise<MetricSample> {
  const { metricStatPeriod, metricEndTimeOffset, metricCollectionTime, minMetricValue } = values;
  // The window ends with the last complete period.
  const EndTime = Math.floor((Date.now() / 1000 - metricEndTimeOffset) / metricStatPeriod) * metricStatPeriod;
  const window = { StartTime: EndTime - metricCollectionTime, EndTime, ScanBy: "TimestampDescending" };
  let isPartial = false;
  const { items: latestValues, incomplete } = await readPages<number>(MAX_PAGES, async (token) => {
    const input = { ...window, MetricDataQueries: [buildQuery(values)], NextToken: token };
    const page = await callAws("cloudWatch", { operation: "GetMetricData", input, resource: "metric" }, responseSchema);
    const statuses = page.MetricDataResults.map(({ StatusCode }) => StatusCode);
    if (statuses.includes("Forbidden"))
      throw new TriggerError("forbidden", "CloudWatch denied access to the metric", {
        remediation: "check awsAccountId",
      });
    if (statuses.includes("InternalError")) throw new TriggerError("unavailable", "CloudWatch could not run the query");
    isPartial = statuses.includes("PartialData");
    const items = page.MetricDataResults.flatMap((result) => result.Values.slice(0, 1));
    return { items, nextToken: items.length === 0 ? (page.NextToken ?? undefined) : undefined };
  });
  const details = [{ label: "window end", value: new Date(EndTime * 1000).toISOString() }];
  const [value] = latestValues;
  if (value !== undefined) {
    const warning = `the first of ${latestValues.length} series is used: combine them in the expression`;
    return { value, details, ...(latestValues.length > 1 && { warning }) };
  }
  if (incomplete || isPartial)
    throw new TriggerError("unavailable", "CloudWatch returned a partial result with no data");
  const warning = `there is no data, so minMetricValue ${minMetricValue} is used`;
  if (values.ignoreNullValues) return { value: minMetricValue, details, empty: true, warning };
  const remediation = "check the dimensions, increase metricCollectionTime, or remove ignoreNullValues";
  throw new TriggerError("unavailable", "CloudWatch has no data for the query", { remediation });
}

export const awsCloudWatch: TriggerDefinition = defineAwsTrigger({
  type: "aws-cloudwatch",
  doc: "Scales on the latest data point of an Amazon CloudWatch metric or expression. Requires `cloudwatch:GetMetricData`, which is billed for each read.",
  service: "cloudWatch",
  parameters,
  example: {
    metadata: {
      namespace: "AWS/SQS",
      metricName: "ApproximateAgeOfOldestMessage",
      dimensionName: "QueueName",
      dimensionValue: "orders",
      targetMetricValue: "60",
      minMetricValue: "0",
      awsRegion: "eu-west-1",
    },
    auth: EXAMPLE_AUTH,
  },
  validate({ dimensionName, dimensionValue, metricUnit, metricCollectionTime, metricStatPeriod }, { isSet, report }) {
    if (metricCollectionTime !== undefined && metricStatPeriod && metricCollectionTime % metricStatPeriod !== 0) {
      const message = `metricCollectionTime (${metricCollectionTime}) must be a multiple of metricStatPeriod (${metricStatPeriod})`;
      report("error", "metricCollectionTime", message);
    }
    if (isSet("expression")) return;
    for (const name of ["namespace", "metricName", "dimensionName", "dimensionValue"] as const)
      if (!isSet(name)) report("error", name, `${name} is required without expression`);
    if (dimensionName && dimensionValue && dimensionName.length !== dimensionValue.length)
      report("error", "dimensionValue", "dimensionName and dimensionValue must have the same number of items");
    if (metricUnit && !UNIT.test(metricUnit))
      report("error", "metricUnit", "metricUnit must be a CloudWatch unit, such as Count, Seconds or Bytes/Second");
  },
  getMetricSpec: ({ expression, metricName }) => ({
    name: "aws-cloudwatch",
    description: expression ? "the CloudWatch expression" : `CloudWatch metric ${metricName}`,
  }),
  read: readSample,
});
