import { expect, test } from "bun:test";
import { waitUntil } from "../harness/assertions/wait.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { buildJobSpec, buildKedaObject, buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { getTestEnvironment } from "../harness/environment.ts";
import { expectGolden } from "./golden.ts";
import { expectCommandError } from "./run-plugin.ts";

const env = await getTestEnvironment();
const PAUSED = "autoscaling.keda.sh/paused";
const metadata = { timezone: "UTC", start: "0 0 1 1 *", end: "1 0 1 1 *", desiredReplicas: "1" };
const triggers = [{ type: "cron", metadata }];

/** `mail` and `report` are running, and someone has paused `archive`. */
async function createFixture(prefix: string) {
  const ns = await env.createNamespace(prefix);
  const labels = { team: ns.name };
  await ns.apply(
    buildWorkload("archive"),
    buildWorkload("mail"),
    buildScaledObject("archive", { triggers }, { labels, annotations: { [PAUSED]: "true" } }),
    buildScaledObject("mail", { minReplicaCount: 2, triggers }, { labels }),
    buildKedaObject("ScaledJob", "report", { jobTargetRef: buildJobSpec("report"), triggers }, { labels }),
  );
  await ns.waitForReplicas("mail", 2);
  const runPlugin = (...args: string[]) => ns.kubectl(["keda", ...args]);
  const listPauseKeys = async (kind, name) =>
    Object.keys((await ns.get(kind, name)).metadata.annotations ?? {}).filter((key) => key.includes("pause"));
  return { ns, runPlugin, listPauseKeys };
}

test.concurrent("pause and resume by label leave another's pause as it is", async () => {
  const { ns, runPlugin, listPauseKeys } = await createFixture("bulk");
  const selection = ["-A", "-l", `team=${ns.name}`, "--reason", "broker upgrade"];
  const paused = await runPlugin("pause", ...selection, "--for", "1h", "--replicas", "1");
  await ns.waitForReplicas("mail", 1);
  const resumed = await runPlugin("resume", ...selection);
  const output = `${paused.stdout}${paused.stderr}\n${resumed.stdout}${resumed.stderr}`;
  expectGolden("pause", output.replaceAll(ns.name, "shop").replace(/\d{4}-\S+Z/g, "TIME"));
  await ns.waitForReplicas("mail", 2);
  expect(await listPauseKeys("ScaledObject", "archive")).toEqual([PAUSED]);
  expect(await listPauseKeys("ScaledJob", "report")).toEqual([]);
});

test.concurrent("the controller ends a pause at its time", async () => {
  const { runPlugin, listPauseKeys } = await createFixture("expiry");
  expect(await runPlugin("pause", "--all", "--for", "2s", "--reason", "test")).toMatchObject({ code: 0 });
  await waitUntil(async () => {
    expect([await listPauseKeys("ScaledObject", "mail"), await listPauseKeys("ScaledJob", "report")]).toEqual([[], []]);
  });
  expect(await listPauseKeys("ScaledObject", "archive")).toEqual([PAUSED]);
});

test.concurrent("a manual resume also removes the end of the pause", async () => {
  const { ns, runPlugin, listPauseKeys } = await createFixture("manual");
  await runPlugin("pause", "mail", "--for", "1h");
  expect(await listPauseKeys("ScaledObject", "mail")).toHaveLength(2);
  await env.cluster.api.patch(getApiPath("ScaledObject", ns.name, "mail"), {
    metadata: { annotations: { [PAUSED]: null } },
  });
  await waitUntil(async () => expect(await listPauseKeys("ScaledObject", "mail")).toEqual([]));
});

test.concurrent("a selection that is empty or ambiguous changes nothing", async () => {
  const { runPlugin, listPauseKeys } = await createFixture("errors");
  expectCommandError(await runPlugin("pause"), "give a NAME");
  expectCommandError(await runPlugin("pause", "--all", "-l", " "), "--selector is empty");
  expectCommandError(await runPlugin("pause", "mail", "--all"), "a name cannot go with");
  expectCommandError(await runPlugin("pause", "-l", "team=none"), "no object matches");
  expectCommandError(await runPlugin("pause", "mail", "--for", "60"), "--for takes a duration");
  expect(await listPauseKeys("ScaledObject", "mail")).toEqual([]);
});
