import { expect, test } from "bun:test";
import { API } from "../../api/paths.ts";
import { listInCluster } from "./kubernetes.ts";

const shared = { app: "api", "share.keda-ts.dev/shop": "true" };
const sharedWithOthers = { app: "api", "share.keda-ts.dev/blog": "true" };
const unshared = { app: "api" };

/** Lists as an object in namespace `shop`, from an API server whose pods have `labelSets`. */
function listPods(namespace, labelSets) {
  const getObjects = async (_, { query }) => {
    const requirements = query.labelSelector.split(",").map((requirement) => requirement.split("="));
    return { items: labelSets.filter((labels) => requirements.every(([key, value]) => labels[key] === value)) };
  };
  const context = { owner: { namespace: "shop" }, kube: { get: getObjects } };
  return listInCluster(context, { api: API.Pod, namespace, labelSelector: "app=api" }, new AbortController().signal);
}

test("lists the owner's namespace without a sharing label", async () => {
  expect(await listPods("shop", [unshared])).toEqual([unshared]);
  expect(await listPods("shop", [])).toEqual([]);
});

test("lists only the objects that another namespace shares with the owner's", async () => {
  expect(await listPods("bank", [unshared, sharedWithOthers, shared])).toEqual([shared]);
});

test("an unshared object and a missing one give the same error, which names the label", async () => {
  const getError = (labelSets) =>
    listPods("bank", labelSets).catch(({ message, remediation }) => ({ message, remediation }));
  const error = await getError([unshared, sharedWithOthers]);
  expect(error).toMatchObject({ remediation: expect.stringContaining("share.keda-ts.dev/shop=true") });
  expect(await getError([])).toEqual(error);
});
