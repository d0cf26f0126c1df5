// The life of a Helm release on a real kubelet. The tests share one release, so they run in sequence.
import { expect, test } from "bun:test";
import { X509Certificate } from "node:crypto";
import { waitUntil } from "../harness/assertions/wait.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { getContainerEnvironment } from "../harness/containers/environment.ts";
import { RELEASE_NAME } from "../harness/containers/release.ts";
import { getSharedRabbitMq } from "../harness/environment.ts";
import { startBusyWorkload } from "./busy-workload.ts";
import { startJobLoad } from "./job-load.ts";
import { startReviewLoad } from "./review-load.ts";

const [{ cluster, release }, rabbit] = await Promise.all([getContainerEnvironment(), getSharedRabbitMq()]);

/** With `Fail`, the API server reports why a review failed. */
const values = { webhook: { failurePolicy: "Fail" } };

const listImages = async () => (await release.listPods()).map(({ spec }) => spec.containers[0].image);
const listRestartCounts = async () =>
  (await release.listPods()).map(({ status }) => status.containerStatuses[0].restartCount);

test("a rolling upgrade from the baseline under load fails no review and loses no replica or Job", async () => {
  await release.install({ version: "baseline", values });
  expect(await listImages()).toEqual(["keda-ts:baseline", "keda-ts:baseline"]);
  using reviews = await startReviewLoad(cluster);
  const workload = await startBusyWorkload(cluster, rabbit);
  using jobs = await startJobLoad(cluster, rabbit);

  await release.install({ values });
  await release.waitForLeader();

  expect(await listImages()).toEqual(["keda-ts:current", "keda-ts:current"]);
  await jobs.expectNoLostJob();
  await workload.expectUndisturbed();
  await workload.expectScaleUp();
  expect(await reviews.finish()).toEqual([]);
  expect(await listRestartCounts()).toEqual([0, 0]);
});

test("after the leader's pod is deleted, another pod scales and no review fails", async () => {
  await release.install({ values });
  using reviews = await startReviewLoad(cluster);
  const workload = await startBusyWorkload(cluster, rabbit);
  const { name } = (await release.waitForLeader()).metadata;

  await release.namespace.delete("Pod", name);
  await release.waitForRollout();

  expect((await release.waitForLeader()).metadata.name).not.toBe(name);
  await workload.expectUndisturbed();
  await workload.expectScaleUp();
  expect(await reviews.finish()).toEqual([]);
  const { stdout } = await workload.namespace.kubectl(["keda", "explain", "app", "-o", "json"]);
  expect(JSON.parse(stdout)).toMatchObject({ desiredReplicas: 3 });
});

test("certificates rotate on every pod with no failed review and no restart", async () => {
  await release.install({ values: { ...values, extraArgs: ["--certificate-lifetime=30s"] } });
  using reviews = await startReviewLoad(cluster);
  const readCaBundle = async () => {
    const { webhooks } = await cluster.api.get(getApiPath("ValidatingWebhookConfiguration", undefined, RELEASE_NAME));
    return atob(webhooks[0].clientConfig.caBundle);
  };
  const { data } = await release.namespace.get("Secret", `${RELEASE_NAME}-certs`);
  const certificate = atob(data["tls.crt"]);
  expect(await readCaBundle()).toContain(certificate);

  // A pod that still served this certificate would now fail its reviews.
  await waitUntil(async () => expect(await readCaBundle()).not.toContain(certificate));

  for (const pod of await release.listPods()) {
    const server = await release.connectToPod(pod);
    const expiry = await server.getMetric("keda_ts_certificate_expiration_timestamp_seconds");
    expect(expiry).toBeNumber();
    expect(expiry).not.toBe(Date.parse(new X509Certificate(certificate).validTo) / 1000);
  }
  expect(await reviews.finish()).toEqual([]);
  expect(await listRestartCounts()).toEqual([0, 0]);
});

test("uninstalling leaves workloads running and ScaledObjects deletable", async () => {
  if (!(await release.namespace.exists("Deployment", RELEASE_NAME))) await release.install({ values });
  const workload = await startBusyWorkload(cluster, rabbit);
  const { namespace } = workload;
  // Only this option adds a finalizer, which the chart's cleanup Job has to remove.
  await namespace.patch("ScaledObject", "app", { spec: { advanced: { restoreToOriginalReplicaCount: true } } });
  const readFinalizers = async () => (await namespace.get("ScaledObject", "app")).metadata.finalizers ?? [];
  await waitUntil(async () => expect(await readFinalizers()).toEqual(["finalizer.keda.sh"]));

  await release.uninstall();
  await waitUntil(async () => expect(await release.namespace.list("Pod")).toEqual([]));

  for (const kind of ["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"]) {
    expect((await cluster.api.get(getApiPath(kind))).items).toEqual([]);
  }
  expect(await readFinalizers()).toEqual([]);
  await namespace.delete("ScaledObject", "app");
  expect(await namespace.exists("ScaledObject", "app")).toBe(false);
  await workload.expectUndisturbed();
});
