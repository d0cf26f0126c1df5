// Whether memory and connections stay flat while objects and their Secrets come, change and go.
import { readdirSync } from "node:fs";
import { sleep } from "../harness/assertions/wait.ts";
import {
  buildQueueTrigger,
  buildScaledObject,
  buildSecretAuthentication,
  buildWorkload,
} from "../harness/cluster/objects.ts";
import { type SystemUnderTest, startBenchEnvironment } from "./environment.ts";
import { computeMean, type Measurements, prefixKeys, readResidentMiB } from "./measurements.ts";
import { createRabbitSource, sharedRabbit } from "./sources.ts";
import { createWorkloads } from "./workloads.ts";

const MINUTES = 20;
const CONCURRENT_OBJECTS = 20;
const STEP_MS = 500;

export async function measureChurn(system: SystemUnderTest): Promise<Measurements> {
  await using source = await createRabbitSource();
  await using env = await startBenchEnvironment(system);
  const rabbit = await sharedRabbit();
  await rabbit.declare("churn");
  await rabbit.publish("churn", 25);
  const { ns } = await createWorkloads(env, source, { size: 200 });

  async function runStep(number: number): Promise<void> {
    const name = `churn-${number}`;
    // Every third one names a queue that is not there.
    const trigger = buildQueueTrigger("", number % 3 ? "churn" : name, { host: undefined });
    await ns.apply(
      buildSecretAuthentication(name, { host: number % 2 ? rabbit.amqpUrl : rabbit.httpUrl }),
      buildWorkload(name),
      buildScaledObject(name, { triggers: [{ ...trigger, authenticationRef: { name } }] }),
    );
    if (number < CONCURRENT_OBJECTS) return;
    await ns.patch("ScaledObject", `churn-${number - CONCURRENT_OBJECTS / 2}`, { spec: { maxReplicaCount: 2 } });
    for (const kind of ["ScaledObject", "Deployment", "TriggerAuthentication", "Secret"]) {
      await ns.delete(kind, `churn-${number - CONCURRENT_OBJECTS}`);
    }
  }

  const measurements: Measurements = {};
  let steps = 0;
  for (let minute = 1; minute <= MINUTES; minute++) {
    const samples = { memory: [] as number[], files: [] as number[] };
    for (const end = Date.now() + 60_000; Date.now() < end;) {
      await Promise.all([runStep(steps++), sleep(STEP_MS)]);
      samples.memory.push(readResidentMiB(env.pids));
      samples.files.push(env.pids.flatMap((pid) => readdirSync(`/proc/${pid}/fd`)).length);
    }
    if (minute % 5 !== 0) continue;
    const means = {
      "resident memory (MiB)": computeMean(samples.memory),
      "open files and sockets": computeMean(samples.files),
    };
    Object.assign(measurements, prefixKeys(`Minute ${minute}`, means));
  }
  return measurements;
}
