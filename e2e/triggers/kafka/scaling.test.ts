// The controller itself, on each runtime, against the real servers.
import { describe, test } from "bun:test";
import { getScalingFixture, RUNTIMES } from "../../harness/assertions/scaling.ts";
import { SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { createCa } from "../../harness/pki.ts";
import { getSharedKafka, KAFKA_USER } from "../../servers/kafka.ts";

const [{ deploy }, broker, otherCa] = await Promise.all([getScalingFixture(), getSharedKafka(), createCa("another")]);
const signedIn = { tls: "enable", ca: broker.ca.cert, sasl: "scram_sha512", ...KAFKA_USER };

const buildKafkaTrigger = (type, topic, listener, auth = undefined) => ({
  type,
  metadata: { bootstrapServers: broker.address[listener], topic, consumerGroup: topic, lagThreshold: "5" },
  auth,
});

describe.each(RUNTIMES)("on %s", (runtime) => {
  test.concurrent.each([
    ["kafka", "plain", undefined],
    ["apache-kafka", "sasl", signedIn],
  ])("%s lag over %s scales a workload to its partitions, and back to zero", async (type, listener, auth) => {
    const topic = await broker.createTopic(runtime, 3);
    await broker.produce(topic, [10, 10, 10]);
    await broker.commit(topic, topic, [0, 0, 0]);
    const app = await deploy(runtime, buildKafkaTrigger(type, topic, listener, auth));
    await app.waitForReplicas(3);
    await broker.commit(topic, topic, [10, 10, 10]);
    await app.waitForReplicas(0);
  });

  test.concurrent.each([
    [
      "Kafka, a wrong CA",
      buildKafkaTrigger("kafka", "any", "sasl", { ...signedIn, ca: otherCa.cert }),
      /unknown authority/,
    ],
    [
      "Kafka, a wrong password",
      buildKafkaTrigger("kafka", "any", "sasl", { ...signedIn, password: SECRET_CANARY }),
      /rejected the cred/,
    ],
  ])("%s is reported, and no secret shown", async (_, trigger, error) => {
    const app = await deploy(runtime, trigger);
    await app.waitForStatusText(error);
    await app.expectNoSecretLeak();
  });
});
