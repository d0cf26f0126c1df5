// The plugin's commands, each as a whole process, beside one `kubectl get`.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { stringify } from "yaml";
import { sleep } from "../harness/assertions/wait.ts";
import type { KubeObject } from "../harness/cluster/kube-api.ts";
import { getKubectlEnv } from "../harness/cluster/kubectl.ts";
import { buildQueueTrigger, buildScaledObject } from "../harness/cluster/objects.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { runOk } from "../harness/process/process.ts";
import { getProgramCommand } from "../harness/process/programs.ts";
import { ensureTool } from "../harness/process/tools.ts";
import { type SystemUnderTest, startBenchEnvironment } from "./environment.ts";
import { type Measurements, measureMedianMs, prefixKeys } from "./measurements.ts";
import { createRabbitSource } from "./sources.ts";
import { createWorkloads } from "./workloads.ts";

async function timeEach(commands: Record<string, string[]>, runs: number, kubeconfig?: string): Promise<Measurements> {
  const env = { ...(await getKubectlEnv("compiled")), ...(kubeconfig && { KUBECONFIG: kubeconfig }) };
  // The commands alternate, one at a time, so that a change in the machine's speed affects all of them.
  const limit = pLimit(1);
  const entries = Object.entries(commands).map(async ([label, command]) => [
    `${label} (ms)`,
    await measureMedianMs(runs, () => runOk(command, { env }), limit),
  ]);
  return Object.fromEntries(await Promise.all(entries));
}

/** Every other object has an old field, for lint to warn of and fix to rewrite. */
function writeManifestFile(size: number): string {
  const deprecatedMetadata = { mode: undefined, value: undefined, queueLength: "15" };
  const documents = Array.from({ length: size }, (_, index) => {
    const triggers = [
      buildQueueTrigger("amqp://127.0.0.1:5672", `inbox-${index}`, index % 2 ? {} : deprecatedMetadata),
    ];
    return stringify(buildScaledObject(`inbox-${index}`, { maxReplicaCount: 12, triggers }));
  });
  return writeDocuments(documents);
}

function writeDocuments(documents: string[]): string {
  const file = join(createScratchDir("manifests"), "objects.yaml");
  writeFileSync(file, documents.join("---\n"));
  return file;
}

/** With a maximum that changes no count, so that diff compares each object and exits 0. */
function writeStoredObjects(objects: KubeObject[]): string {
  return writeDocuments(
    objects.map(({ metadata, spec }) => stringify(buildScaledObject(metadata.name, { ...spec, maxReplicaCount: 999 }))),
  );
}

export async function measurePlugin(system: SystemUnderTest): Promise<Measurements> {
  const own = await getProgramCommand("kubectl-keda", "compiled");
  const kubectl = (await ensureTool("kubernetes")).bin("kubectl");
  const measurements = await timeEach({ "--help": [...own, "--help"] }, 30);
  for (const size of [1, 5000]) {
    const file = writeManifestFile(size);
    const commands = {
      lint: [...own, "lint", "-f", file],
      fix: [...own, "fix", "-f", file],
      "what-if": [...own, "explain", "inbox-0", "-f", file, "--set", "0=70"],
    };
    Object.assign(measurements, prefixKeys(`File of ${size}`, await timeEach(commands, size > 1 ? 3 : 20)));
  }
  await using env = await startBenchEnvironment(system);
  await using source = await createRabbitSource();
  for (const size of [1, 1000]) {
    const { ns, names } = await createWorkloads(env, source, { size });
    await sleep(size * 15);
    const [name = ""] = names;
    const stored = await ns.list("ScaledObject");
    const buildCommand = (...args: string[]): string[] => [kubectl, ...args, "-n", ns.name];
    const commands = {
      "kubectl get scaledobject NAME": buildCommand("get", "scaledobject", name),
      "kubectl keda explain NAME": buildCommand("keda", "explain", name),
      "kubectl get scaledobjects": buildCommand("get", "scaledobjects"),
      "kubectl keda get": buildCommand("keda", "get"),
      "kubectl get scaledobjects -A": [kubectl, "get", "scaledobjects", "-A"],
      "kubectl keda get -A --problems": [kubectl, "keda", "get", "-A", "--problems"],
      "kubectl keda top -A": [kubectl, "keda", "top", "-A"],
      "kubectl keda history NAME": buildCommand("keda", "history", name),
      "kubectl keda diff -f, one object": buildCommand("keda", "diff", "-f", writeStoredObjects(stored.slice(0, 1))),
      "kubectl keda diff -f, every object": buildCommand("keda", "diff", "-f", writeStoredObjects(stored)),
      "kubectl keda lint": buildCommand("keda", "lint"),
      "kubectl keda doctor": [kubectl, "keda", "doctor"],
    };
    Object.assign(measurements, prefixKeys(`Cluster of ${size}`, await timeEach(commands, 15, env.cluster.kubeconfig)));
  }
  return measurements;
}
