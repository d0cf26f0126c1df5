import { describe, expect, test } from "bun:test";
import { CloudCredentials } from "../../../engine/credentials/cloud/credentials.ts";
import { getSts } from "../../credentials/services.ts";
import { openTrigger, readResult } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { buildRoleArn } from "../../servers/fakes/aws-sts.ts";
import { MSK_KEYS, MSK_REGION } from "../../servers/fakes/msk-gateway.ts";
import { getSharedKafka } from "../../servers/kafka.ts";

const [broker] = await Promise.all([getSharedKafka(), getSts()]);
const topic = await broker.createTopic("msk", 1);
await broker.produce(topic, [10]);
await broker.commit(topic, topic, [3]);

describe.each([
  ["kafka", "OAUTHBEARER", { sasl: "oauthbearer", saslTokenProvider: "aws_msk_iam" }],
  ["apache-kafka", "AWS_MSK_IAM", { sasl: "aws_msk_iam" }],
])("%s with %s", (type, mechanism, saslMetadata) => {
  const buildTrigger = (auth, awsRegion = MSK_REGION) => ({
    type,
    metadata: {
      bootstrapServers: broker.address.msk,
      topic,
      consumerGroup: topic,
      tls: "enable",
      awsRegion,
      ...saslMetadata,
    },
    auth: { ca: broker.ca.cert, ...auth },
  });
  const countLogins = (accessKeyId) =>
    broker.mskGateway.logins.filter((login) => login.mechanism === mechanism && login.accessKeyId === accessKeyId)
      .length;

  test.concurrent("access keys authenticate, and the session is renewed without a failed read", async () => {
    using reader = openTrigger(buildTrigger(MSK_KEYS));
    const values = new Set();
    await waitUntil(async () => {
      const result = await reader.read();
      values.add(result.value ?? result.error);
      return countLogins("static") >= 2;
    });
    expect([...values]).toEqual([7]);
    // The reader's connection is open, and must not serve other keys.
    const wrongKeys = { ...MSK_KEYS, awsSecretAccessKey: "CANARY-wrong" };
    expect(await readResult(buildTrigger(wrongKeys))).toMatchObject({ ok: false, code: "unauthenticated" });
    expect(await readResult(buildTrigger(MSK_KEYS, "us-east-1"))).toMatchObject({ ok: false, code: "unauthenticated" });
  });

  test.concurrent("a pod identity authenticates only in a namespace on the allow-list", async () => {
    const identity = { provider: "aws" };
    const trigger = buildTrigger({ awsRoleArn: buildRoleArn("web") });
    using reader = openTrigger(trigger, { identity });
    await reader.waitForValue(7);
    expect(countLogins("web")).toBeGreaterThan(0);
    const credentials = new CloudCredentials(identity, "other", { identityAllowList: ["shop"], allowLinkLocal: false });
    expect(await readResult(trigger, { identity, credentials })).toMatchObject({ ok: false, code: "policy" });
  });
});
