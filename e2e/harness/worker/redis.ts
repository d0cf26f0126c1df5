import { Redis } from "ioredis";
import type { PodContext, RedisWorkerSettings } from "./settings.ts";
import { createTaskRunner } from "./tasks.ts";

const BLOCK_MS = 1000;

type StreamReply = [stream: string, entries: [id: string, fields: [name: string, task: string]][]][] | null;

/** Processes a stream one entry at a time, until `pod.stop`. It does not claim the entries of removed consumers. */
export async function consumeStream(settings: RedisWorkerSettings, pod: PodContext): Promise<void> {
  const { REDIS_ADDRESS, STREAM, CONSUMER_GROUP } = settings;
  using runner = await createTaskRunner(settings, pod);
  const redis = new Redis(`redis://${REDIS_ADDRESS}`, { protocol: 2 });
  try {
    while (!pod.stop.aborted) {
      const options = ["COUNT", 1, "BLOCK", BLOCK_MS, "STREAMS", STREAM, ">"] as const;
      const reply = (await redis.xreadgroup("GROUP", CONSUMER_GROUP, pod.name, ...options)) as StreamReply;
      for (const [id, [, task]] of reply?.[0]?.[1] ?? []) {
        await runner.run(JSON.parse(task));
        await redis.xack(STREAM, CONSUMER_GROUP, id);
      }
    }
  } finally {
    redis.disconnect();
  }
}
