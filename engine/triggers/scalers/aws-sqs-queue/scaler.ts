import { z } from "zod";
import { createAwsClient } from "../../clients/aws-client.ts";
import { sumValues } from "../../clients/paging.ts";
import { RecentWork } from "../../clients/recent-work.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import type { InFlightWork } from "../../in-flight.ts";
import type { AwsValues } from "../../parameters/aws.ts";

type SqsValues = AwsValues & { queueURL: { url: string }; scaleOnInFlight: boolean; scaleOnDelayed: boolean };
type MessageCounts = Record<"waiting" | "inFlight" | "delayed", number>;

const count = z.string().regex(/^\d+$/).transform(Number);
const attributesSchema = z.object({ ApproximateNumberOfMessages: count, ApproximateNumberOfMessagesNotVisible: count });
const withDelayedSchema = attributesSchema.extend({ ApproximateNumberOfMessagesDelayed: count });

export function createSqsScaler(values: SqsValues, context: ScalerContext): Scaler {
  const { queueURL, scaleOnInFlight, scaleOnDelayed } = values;
  const sqs = createAwsClient("sqs", values, context);
  const attributes = scaleOnDelayed ? withDelayedSchema : attributesSchema;
  const schema = z.object({ Attributes: attributes }).describe("the queue's message counts");
  const input = { QueueUrl: queueURL.url, AttributeNames: Object.keys(attributes.shape) };
  const recentWork = new RecentWork();

  async function readCounts(signal: AbortSignal): Promise<MessageCounts> {
    const { Attributes } = await sqs.call(
      { operation: "GetQueueAttributes", input, resource: "queue" },
      schema,
      signal,
    );
    return {
      waiting: Attributes.ApproximateNumberOfMessages,
      inFlight: Attributes.ApproximateNumberOfMessagesNotVisible,
      delayed:
        "ApproximateNumberOfMessagesDelayed" in Attributes ? Number(Attributes.ApproximateNumberOfMessagesDelayed) : 0,
    };
  }

  /** SQS has no counter of deleted messages, so a change of `count` is the only sign of progress. */
  const recordWork = (count: number): InFlightWork => recentWork.record({ count, progress: String(count) });

  async function readSample(signal: AbortSignal): Promise<MetricSample> {
    const { waiting, inFlight, delayed } = await readCounts(signal);
    const details = [{ label: "waiting", value: waiting }];
    if (scaleOnInFlight) {
      details.push({ label: "in flight", value: inFlight });
      recordWork(inFlight);
    }
    if (scaleOnDelayed) details.push({ label: "delayed", value: delayed });
    const value = sumValues(details.map((detail) => detail.value));
    return { value, details, includesInFlight: scaleOnInFlight, flow: { waiting, inFlight } };
  }

  async function readInFlight(signal: AbortSignal): Promise<InFlightWork> {
    return recentWork.getIfBusy() ?? recordWork((await readCounts(signal)).inFlight);
  }
  return { endpoint: sqs.endpoint, read: readSample, readInFlight, close: sqs.close };
}
