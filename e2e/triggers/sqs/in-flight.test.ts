import { expect, test } from "bun:test";
import * as services from "../../credentials/services.ts";
import { openSession } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";

const mq = await services.getElasticMq();
const openQueue = (queueURL, overrides = {}) =>
  openSession({
    type: "aws-sqs-queue",
    metadata: { queueURL, awsRegion: "eu-west-1", awsEndpoint: mq.endpoint, ...overrides },
    auth: { awsAccessKeyID: "static", awsSecretAccessKey: "CANARY" },
  });

test.each(["true", "false"])(
  "received messages are in flight until deleted, with scaleOnInFlight %s",
  async (scaleOnInFlight) => {
    const QueueUrl = await mq.send(`in-flight-${scaleOnInFlight}`, 3);
    const session = openQueue(QueueUrl, { scaleOnInFlight });
    expect(await session.readInFlight({})).toEqual({ count: 0, progress: "0" });
    const { Messages } = await mq.client.receiveMessage({ QueueUrl, MaxNumberOfMessages: 2, VisibilityTimeout: 3600 });
    expect(await session.readInFlight({})).toEqual({ count: 2, progress: "2" });
    expect(await session.read()).toMatchObject({ value: scaleOnInFlight === "true" ? 3 : 1 });
    for (const { ReceiptHandle } of Messages) await mq.client.deleteMessage({ QueueUrl, ReceiptHandle });
    await waitUntil(async () => expect(await session.readInFlight({})).toMatchObject({ count: 0 }));
  },
);

test("a missing queue is an error", async () => {
  expect(await openQueue(`${mq.endpoint}/000000000000/absent`).readInFlight({})).toEqual({
    error: expect.stringContaining("no such queue"),
  });
});
