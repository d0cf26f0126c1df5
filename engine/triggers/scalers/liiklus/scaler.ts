import { TriggerError } from "../../../util/errors.ts";
import { acquireGrpcClient } from "../../clients/grpc-client.ts";
import { sumBy } from "../../clients/reducers.ts";
import type { Scaler, ScalerContext } from "../../definition.ts";
import type { LiiklusValues } from "./parameters.ts";
import { service } from "./protocol.ts";

/** The server opens a Kafka consumer for each request of end offsets. */
const READ_TIMEOUT_MS = 20_000;

export function createLiiklusScaler(values: LiiklusValues, context: ScalerContext): Scaler {
  const { address, topic, group, groupVersion } = values;
  const { endpoint, callMethod, release } = acquireGrpcClient({ address, tls: undefined }, context);
  return {
    endpoint,
    timeoutMs: Math.max(context.timeoutMs, READ_TIMEOUT_MS),
    async read(signal) {
      const committed = await callMethod(service.GetOffsets, { topic, group, groupVersion }, signal);
      const partitions = Object.entries((await callMethod(service.GetEndOffsets, { topic }, signal)).offsets);
      if (partitions.length === 0)
        throw new TriggerError("not-found", `${endpoint} has no partitions for topic ${topic}`, {
          remediation: "check topic",
        });
      // Both offsets are inclusive: that of the last message, and that of the last acknowledged message.
      const lag = sumBy(partitions, ([partition, last]) => Math.max(0, last - (committed.offsets[partition] ?? -1)));
      const arrivedTotal = sumBy(partitions, ([, last]) => last + 1);
      return {
        value: lag,
        flow: { waiting: lag, arrivedTotal, completedTotal: arrivedTotal - lag },
        includesInFlight: true,
        replicaCap: { replicas: partitions.length, reason: `the topic has ${partitions.length} partitions` },
        details: [{ label: "partitions", value: partitions.length }],
      };
    },
    close: release,
  };
}
