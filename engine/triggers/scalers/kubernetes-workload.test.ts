import { expect, test } from "bun:test";
import { kubernetesWorkload } from "./kubernetes-workload.ts";

const buildPod = (phase, nodeName) => ({ spec: { nodeName }, status: { phase } });
const items = [
  buildPod("Running", "a"),
  buildPod("Running", "a"),
  buildPod("Pending"),
  buildPod("Succeeded", "b"),
  buildPod("Failed", "c"),
];
async function readPodCount(groupByNode, kube) {
  const context = { owner: { namespace: "shop" }, kube };
  const scaler = await kubernetesWorkload.createScaler({ podSelector: "app=web", groupByNode }, context);
  return scaler.read(new AbortController().signal);
}

test("counts the pods that have not finished, or their nodes", async () => {
  const kube = { get: async () => ({ items }) };
  expect([(await readPodCount(false, kube)).value, (await readPodCount(true, kube)).value]).toEqual([3, 1]);
});

test("a list that fails is an error, never 0", async () => {
  await expect(readPodCount(false, { get: () => Promise.reject(new Error("forbidden")) })).rejects.toThrow(
    "pods in shop: forbidden",
  );
  await expect(readPodCount(false, undefined)).rejects.toThrow("needs a cluster");
});
