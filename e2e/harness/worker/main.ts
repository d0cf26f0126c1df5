import { hostname } from "node:os";
import type { WorkerSettings } from "./settings.ts";

const settings = process.env as unknown as WorkerSettings;
const stop = new AbortController();
const pod = { name: hostname(), stop: stop.signal };
process.on("SIGTERM", () => stop.abort());

if ("AMQP_URL" in settings) await (await import("./rabbitmq.ts")).consumeQueue(settings, pod);
else if ("REDIS_ADDRESS" in settings) await (await import("./redis.ts")).consumeStream(settings, pod);
else await (await import("./temporal.ts")).runTemporalWorker(settings, pod);
process.exit(0);
