import { expect, test } from "bun:test";
import { Reader, Writer } from "@platformatic/kafka";
import { listOffsetsV2 } from "@platformatic/kafka/apis";
import { decodeResponse, encodeRequest } from "./list-offsets.ts";

test.each([
  ["end", -1n],
  ["start", -2n],
])("a request for the %s offsets equals the library's", (edge, timestamp) => {
  const topics = new Map([
    ["orders", new Set([0, 70_000])],
    ["größe", new Set([3])],
  ]);
  const libraryTopics = [...topics].map(([name, indexes]) => ({
    name,
    partitions: [...indexes].map((partitionIndex) => ({ partitionIndex, timestamp })),
  }));
  expect(encodeRequest(topics, edge).buffer).toEqual(listOffsetsV2.createRequest(-1, 0, libraryTopics).buffer);
});

function encodeResponse() {
  const writer = Writer.create().appendInt32(0).appendInt32(2);
  const appendPartition = (index, errorCode, offset) =>
    writer.appendInt32(index).appendInt16(errorCode).appendInt64(-1n).appendInt64(offset);
  writer.appendString("orders", false).appendInt32(2);
  appendPartition(0, 0, 2n ** 40n + 2n ** 31n);
  appendPartition(1, 6, -1n);
  writer.appendString("mail", false).appendInt32(1);
  return appendPartition(4, 0, 0n).buffer;
}

test("decodes 64-bit offsets and the error code of each partition", () => {
  expect(Object.fromEntries(decodeResponse(Reader.from(encodeResponse())))).toEqual({
    "orders/0": { errorCode: 0, offset: 2 ** 40 + 2 ** 31 },
    "orders/1": { errorCode: 6, offset: -1 },
    "mail/4": { errorCode: 0, offset: 0 },
  });
});

test("rejects a response that is truncated at any byte", () => {
  const response = encodeResponse();
  for (let length = 0; length < response.length; length++)
    expect(() => decodeResponse(Reader.from(response.subarray(0, length)))).toThrow(RangeError);
});
