import { expect, spyOn, test } from "bun:test";
import { API, buildApiPath } from "../../api/paths.ts";
import { sleep } from "../../util/clock.ts";
import { createControllerFixture } from "../testing/fixture.ts";

/** Two triggers, which read 1 and 3. Each read of the first takes 800 ms, and then fails if `isFailing`. */
async function countCreatedJobs(multipleScalersCalculation: string, isFailing: boolean) {
  const { kube, clock, apply } = await createControllerFixture();
  const sendRequest = kube.request.bind(kube);
  spyOn(kube, "request").mockImplementation(async (method, path, options): Promise<any> => {
    const podCount = Number(/^count=(\d)$/.exec(String(options?.query?.labelSelector))?.[1]);
    if (!podCount) return sendRequest(method, path, options);
    if (podCount === 1) await sleep(clock, 800);
    if (podCount === 1 && isFailing) throw new Error("connection refused");
    return { metadata: {}, items: Array(podCount).fill({ metadata: {}, status: { phase: "Running" } }) };
  });
  const spec = {
    pollingInterval: 1,
    scalingStrategy: { multipleScalersCalculation },
    jobTargetRef: { template: { spec: { containers: [{ name: "worker", image: "worker" }] } } },
    triggers: [1, 3].map((count) => ({
      type: "kubernetes-workload",
      metadata: { podSelector: `count=${count}`, value: "1" },
    })),
  };
  await apply("ScaledJob", "job", { spec }, 5000);
  return kube.writes.filter((write) => write === `POST ${buildApiPath(API.Job, "shop")}`).length;
}

test.each([
  ["min", 1],
  ["avg", 2],
  ["max", 3],
  ["sum", 4],
])("%s of a slow trigger at 1 and a fast one at 3 creates %d Jobs", async (calculation, expected) => {
  expect(await countCreatedJobs(calculation, false)).toBe(expected);
});

test("min excludes a failing trigger, as in KEDA", async () => {
  expect(await countCreatedJobs("min", true)).toBe(3);
});
