// ListOffsets version 2, on one buffer. The library's codec allocates a buffer for each field, and this request names
// every idle partition each second.
import { createAPI, type Reader, Writer } from "@platformatic/kafka";
import { listOffsetsV2 } from "@platformatic/kafka/apis";
import { formatPartitionName } from "./lag.ts";

/** By `formatPartitionName`. The offset is negative if the broker has none. */
export type OffsetResults = Map<string, { errorCode: number; offset: number }>;
export type TopicPartitions = ReadonlyMap<string, ReadonlySet<number>>;
export type LogEdge = keyof typeof TIMESTAMPS;

const TIMESTAMPS = { end: -1, start: -2 };
const CONSUMER_REPLICA_ID = -1;
const READ_UNCOMMITTED = 0;
const REQUEST_BYTES = { header: 9, topic: 6, partition: 12 };
const RESPONSE_PARTITION_BYTES = 22;

export function encodeRequest(topics: TopicPartitions, edge: LogEdge): Writer {
  let length = REQUEST_BYTES.header;
  for (const [topic, indexes] of topics)
    length += REQUEST_BYTES.topic + Buffer.byteLength(topic) + REQUEST_BYTES.partition * indexes.size;
  const bytes = Buffer.alloc(length);
  const view = new DataView(bytes.buffer, bytes.byteOffset, length);
  view.setInt32(0, CONSUMER_REPLICA_ID);
  view.setInt8(4, READ_UNCOMMITTED);
  view.setInt32(5, topics.size);
  let position = REQUEST_BYTES.header;
  for (const [topic, indexes] of topics) {
    const nameLength = bytes.write(topic, position + 2);
    view.setInt16(position, nameLength);
    view.setInt32(position + 2 + nameLength, indexes.size);
    position += REQUEST_BYTES.topic + nameLength;
    for (const index of indexes) {
      view.setInt32(position, index);
      // The high and low words of a negative 64-bit timestamp.
      view.setInt32(position + 4, -1);
      view.setInt32(position + 8, TIMESTAMPS[edge]);
      position += REQUEST_BYTES.partition;
    }
  }
  return Writer.create().append(bytes);
}

/** Throws a RangeError if the response is truncated. */
export function decodeResponse(reader: Reader): OffsetResults {
  const bytes = reader.buffer.buffer;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const results: OffsetResults = new Map();
  // After the throttle time and the topic count.
  let position = 8;
  for (let topicCount = view.getInt32(4); topicCount > 0; topicCount--) {
    const nameEnd = position + 2 + view.getUint16(position);
    const topic = bytes.toString("utf8", position + 2, nameEnd);
    position = nameEnd + 4;
    for (let partitionCount = view.getInt32(nameEnd); partitionCount > 0; partitionCount--) {
      const name = formatPartitionName({ topic, partition: view.getInt32(position) });
      const offset = view.getInt32(position + 14) * 2 ** 32 + view.getUint32(position + 18);
      results.set(name, { errorCode: view.getInt16(position + 4), offset });
      position += RESPONSE_PARTITION_BYTES;
    }
  }
  return results;
}

export const listOffsets = createAPI<Parameters<typeof encodeRequest>, OffsetResults>(
  listOffsetsV2.api.key,
  listOffsetsV2.api.version,
  encodeRequest,
  (_correlationId, _key, _version, reader) => decodeResponse(reader),
  false,
  false,
);
