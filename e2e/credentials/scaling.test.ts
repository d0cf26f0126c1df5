// The controller itself, on each runtime, with every source and each way to authenticate.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { QueueClient } from "@azure/storage-queue";
import { RUNTIMES } from "../harness/assertions/scaling.ts";
import { assertStableFor, waitUntil } from "../harness/assertions/wait.ts";
import {
  buildKedaObject,
  buildQuickScaleDown,
  buildScaledObject,
  buildSecret,
  buildSecretAuthentication,
  buildWorkload,
} from "../harness/cluster/objects.ts";
import { type KedaTs, startKedaTs } from "../harness/keda-ts.ts";
import { createCa } from "../harness/pki.ts";
import { startAzurite } from "../servers/azurite.ts";
import { buildRoleArn, EXTERNAL_ID } from "../servers/fakes/aws-sts.ts";
import * as services from "./services.ts";

const ca = await createCa();
const [cluster, mq, azurite, secureAzurite, google, datadog, vault] = await Promise.all([
  services.getCluster(),
  services.getElasticMq(),
  services.getAzurite(),
  startAzurite(await ca.issueServer()),
  services.getGoogle(),
  services.getDatadog(),
  services.getVault(),
  services.getEntra(),
]);

const queueURL = await mq.send("fifteen", 15);
const keys = { awsAccessKeyID: "static", awsSecretAccessKey: "CANARY" };
const sqs = { type: "aws-sqs-queue", metadata: { queueURL, awsRegion: "eu-west-1", awsEndpoint: mq.endpoint } };
const buildAzureQueue = (metadata) => ({
  type: "azure-queue",
  metadata: { queueName: "three", queueLength: "1", ...metadata },
});
const pubSub = { type: "gcp-pubsub", metadata: { subscriptionName: "thirty" } };
const buildAuthentication = (spec) => buildKedaObject("TriggerAuthentication", "auth", spec);
const buildIdentity = (podIdentity) => buildAuthentication({ podIdentity });

for (const [server, tlsOptions] of [[azurite], [secureAzurite, { ca: ca.cert }]]) {
  const queue = new QueueClient(server.connection, "three", { tlsOptions });
  await queue.create();
  await Promise.all([1, 2, 3].map(() => queue.sendMessage("work")));
}
google.metrics.set("thirty", 30);
datadog.queries.set("thirty{*}", [[30]]);
await vault.api("secret/data/storage", { data: { connection: azurite.connection } });

// The account and the suffix are joined by a dot.
const loopbackAccount = { accountName: "127", cloud: "Private", endpointSuffix: secureAzurite.url.split("//127.")[1] };
const fromVault = buildAuthentication({
  hashiCorpVault: {
    address: vault.address,
    authentication: "token",
    credential: { token: vault.rootToken },
    secrets: [{ parameter: "connection", path: "secret/data/storage", key: "connection" }],
  },
});

async function deployWorkload(prefix, trigger, objects, container) {
  const ns = await cluster.createNamespace(prefix);
  const triggers = [{ ...trigger, authenticationRef: container ? undefined : { name: "auth" } }];
  await ns.apply(
    objects,
    buildWorkload("app", { container }),
    buildScaledObject("app", { ...buildQuickScaleDown(), pollingInterval: 1, triggers }),
  );
  return ns;
}

const waitForStatusText = (ns, text) =>
  waitUntil(async () => expect(JSON.stringify((await ns.get("ScaledObject", "app")).status)).toContain(text));

describe.each(RUNTIMES)("on %s", (runtime) => {
  let kedaTs: KedaTs;
  const used = [];

  async function startWorkload(...args) {
    const ns = await deployWorkload(...args);
    used.push(ns);
    return ns;
  }

  beforeAll(async () => {
    const args = ["--allow-identity", "trusted-*", "--sync-period", "1s", "--http-timeout", "20s"];
    const env = { NODE_EXTRA_CA_CERTS: ca.certFile, DENO_CERT: ca.certFile };
    kedaTs = await startKedaTs({ kubeconfig: cluster.kubeconfig, runtime, args, env });
  });

  afterAll(async () => {
    await Promise.all(used.map((ns) => ns.delete("ScaledObject", "app")));
    await kedaTs.stop();
  });

  test.concurrent.each([
    ["aws-sqs-queue with keys", sqs, buildSecretAuthentication("auth", keys)],
    [
      "aws-sqs-queue with a role",
      sqs,
      buildIdentity({ provider: "aws", roleArn: buildRoleArn("chained"), externalID: EXTERNAL_ID }),
    ],
    ["azure-queue with a connection string from Vault", buildAzureQueue(), fromVault],
    [
      "azure-queue with Workload Identity",
      buildAzureQueue(loopbackAccount),
      buildIdentity({ provider: "azure-workload" }),
    ],
    ["gcp-pubsub with a key", pubSub, buildSecretAuthentication("auth", { GoogleApplicationCredentials: google.key })],
    ["gcp-pubsub with pod identity", pubSub, buildIdentity({ provider: "gcp" })],
    [
      "datadog",
      { type: "datadog", metadata: { query: "thirty{*}", queryValue: "10" } },
      buildSecretAuthentication("auth", datadog.auth),
    ],
  ])("%s scales a workload", async (_, trigger, objects) => {
    const ns = await startWorkload("trusted", trigger, objects);
    await waitUntil(async () => {
      const { status } = await ns.get("ScaledObject", "app");
      expect(await ns.getReplicas("app"), JSON.stringify(status?.conditions)).toBe(3);
    });
  });

  test.concurrent("a missing key is named, and a changed Secret is used while the old value still works", async () => {
    const empty = await mq.send("empty", 0);
    const { queueURL: _, ...metadata } = { ...sqs.metadata, awsAccessKeyID: "static" };
    const trigger = { ...sqs, metadata: { ...metadata, queueURLFromEnv: "URL", awsSecretAccessKeyFromEnv: "KEY" } };
    const env = [{ name: "URL", valueFrom: { secretKeyRef: { name: "mq", key: "url" } } }];
    const container = { env, envFrom: [{ secretRef: { name: "mq" } }] };
    const ns = await startWorkload("rotate", trigger, buildSecret("mq", { KEY: "CANARY" }), container);
    await waitForStatusText(ns, `Secret ${ns.name}/mq has no key url`);
    await ns.apply(buildSecret("mq", { KEY: "CANARY", url: queueURL }));
    await ns.waitForReplicas("app", 3);
    await ns.apply(buildSecret("mq", { KEY: "CANARY", url: empty }));
    await ns.waitForReplicas("app", 0);
    const edited = {
      name: "main",
      image: "pause",
      envFrom: container.envFrom,
      env: [{ name: "URL", value: queueURL }],
    };
    await ns.patch("Deployment", "app", { spec: { template: { spec: { containers: [edited] } } } });
    await ns.waitForReplicas("app", 3);
  });

  test.concurrent("a Secret that becomes invalid or is deleted keeps the replica count, and is never shown", async () => {
    const ns = await startWorkload(
      "broken",
      buildAzureQueue(),
      buildSecretAuthentication("auth", { connection: azurite.connection }),
    );
    await ns.waitForReplicas("app", 3);
    await ns.apply(buildSecret("auth", { connection: "QueueEndpoint=http://user:CANARY#@/;AccountKey=CANARY" }));
    await waitForStatusText(ns, "must be a connection string");
    const displayed = [
      await ns.get("ScaledObject", "app"),
      await ns.listEvents("app"),
      await kedaTs.getMetrics(),
      kedaTs.readOutput(),
    ];
    expect(JSON.stringify(displayed)).not.toContain("CANARY");
    await ns.delete("Secret", "auth");
    await waitForStatusText(ns, `Secret ${ns.name}/auth does not exist`);
    await assertStableFor(async () => (await ns.getReplicas("app")) === 3);
  });

  test.concurrent("a namespace that is not allow-listed does not get the controller's identity", async () => {
    const trigger = { ...pubSub, metadata: { subscriptionName: "not-allowed" } };
    const ns = await startWorkload("tenant", trigger, buildIdentity({ provider: "gcp" }));
    await waitForStatusText(ns, "--allow-identity");
    expect(google.requests.filter(({ body }) => body.includes("not-allowed"))).toEqual([]);
  });
});
