import { once } from "node:events";
import amqp, { type Message } from "amqplib";
import type { PodContext, RabbitMqWorkerSettings } from "./settings.ts";
import { createTaskRunner, type Task } from "./tasks.ts";

function parseTask(body: string, { WORK_MS = 0 }: RabbitMqWorkerSettings): Task {
  return body.startsWith("{") ? JSON.parse(body) : { id: body, durationMs: Number(WORK_MS) };
}

/**
 * Processes a queue one message at a time. On `pod.stop` it cancels its consumer and finishes the messages that it
 * has received. With `MESSAGES` it exits on `pod.stop` at once.
 */
export async function consumeQueue(
  settings: RabbitMqWorkerSettings,
  pod: PodContext,
  onMessage?: (body: string) => void,
  getDurationMs?: (body: string) => number,
): Promise<void> {
  const kill = settings.MESSAGES === undefined ? pod.kill : pod.stop;
  using runner = await createTaskRunner(settings, { ...pod, kill });
  const socketOptions = { noDelay: true, localAddress: pod.localAddress };
  const connection = await amqp.connect(settings.AMQP_URL, socketOptions);
  const { promise: finished, resolve, reject } = Promise.withResolvers<unknown>();
  connection.on("error", reject).on("close", reject);
  kill?.addEventListener("abort", resolve);

  async function processQueue(): Promise<void> {
    const channel = (await connection.createChannel()).on("error", reject);
    async function processMessage(message: Message): Promise<void> {
      const body = message.content.toString();
      onMessage?.(body);
      await runner.run(getDurationMs ? { id: body, durationMs: getDurationMs(body) } : parseTask(body, settings));
      if (settings.NEVER_ACK !== "true") channel.ack(message);
    }
    if (settings.MESSAGES === undefined) {
      let backlog = Promise.resolve();
      await channel.prefetch(Number(settings.PREFETCH ?? 1));
      const { consumerTag } = await channel.consume(settings.QUEUE, (message) => {
        if (!message) return;
        backlog = backlog.then(() => processMessage(message));
        backlog.catch(reject);
      });
      if (!pod.stop.aborted) await once(pod.stop, "abort");
      await channel.cancel(consumerTag);
      await backlog;
    }
    for (let remaining = Number(settings.MESSAGES ?? 0); remaining > 0; remaining--) {
      const message = await channel.get(settings.QUEUE);
      if (!message) break;
      await processMessage(message);
    }
    await channel.close();
  }

  if (pod.stop.aborted) resolve(undefined);
  else processQueue().then(resolve, reject);
  await finished.finally(() => connection.close().catch(() => {}));
}
