import amqp, { type ConfirmChannel } from "amqplib";

export interface RabbitMqAddress {
  /** With credentials and no path, such as `amqp://guest:guest@127.0.0.1:5672`. */
  amqpUrl: string;
  /** The management API, in the same form. */
  httpUrl: string;
}

export interface QueueClient {
  /** Declares a durable queue, such as `declare("q", { "x-queue-type": "quorum" })`. */
  declare(queue: string, queueArguments?: Record<string, unknown>): Promise<void>;
  /** Resolves once the broker has confirmed every message. The queue must have been declared. */
  publish(queue: string, count: number, body?: () => string): Promise<void>;
  purge(queue: string): Promise<void>;
  remove(queue: string): Promise<void>;
  /** Messages ready for delivery. */
  getDepth(queue: string): Promise<number>;
  countConsumers(queue: string): Promise<number>;
  /** Consumes and acknowledges `count` messages. */
  take(queue: string, count: number): Promise<void>;
  /** Receives `count` messages and leaves them unacknowledged until the result is called. */
  hold(queue: string, count: number): Promise<() => Promise<void>>;
  /** Closes the helpers' own connection; the next call opens another. */
  disconnect(): Promise<void>;
}

/** A RabbitMQ client for scenarios, on every provider. The top-level addresses are for the test process. */
export interface RabbitMq extends RabbitMqAddress, QueueClient {
  /** The addresses to write into manifests. */
  inCluster: RabbitMqAddress;
  /** Calls the management API, as in `management("PUT", "/api/vhosts/a")`. */
  callManagementApi<T = unknown>(method: string, path: string, body?: unknown): Promise<T>;
  /** Creates a virtual host, and returns the queue helpers for it. */
  createVhost(name: string): Promise<QueueClient>;
}

export function createQueueClient(url: string): QueueClient {
  let connection: ReturnType<typeof amqp.connect> | undefined;

  async function openChannel(): Promise<ConfirmChannel> {
    const resetConnection = (): void => {
      connection = undefined;
    };
    if (!connection) {
      connection = amqp.connect(url, { noDelay: true });
      connection.then((opened) => opened.on("error", () => {}).on("close", resetConnection), resetConnection);
    }
    const channel = await (await connection).createConfirmChannel();
    // The failing call rejects with the same error.
    channel.on("error", () => {});
    return channel;
  }

  async function withChannel<T>(use: (channel: ConfirmChannel) => Promise<T>): Promise<T> {
    const channel = await openChannel();
    const result = await use(channel);
    await channel.close();
    return result;
  }

  async function receiveMessages(channel: ConfirmChannel, queue: string, count: number, noAck: boolean): Promise<void> {
    for (let received = 0; received < count; received++) {
      if (!(await channel.get(queue, { noAck }))) throw new Error(`${queue} held ${received} messages, not ${count}`);
    }
  }

  return {
    declare: (queue, queueArguments) =>
      withChannel(async (channel) => void (await channel.assertQueue(queue, { arguments: queueArguments }))),
    publish: (queue, count, body = () => "work") =>
      withChannel(async (channel) => {
        await channel.checkQueue(queue);
        for (let sent = 0; sent < count; sent++) channel.sendToQueue(queue, Buffer.from(body()), { persistent: true });
        await channel.waitForConfirms();
      }),
    purge: (queue) => withChannel(async (channel) => void (await channel.purgeQueue(queue))),
    remove: (queue) => withChannel(async (channel) => void (await channel.deleteQueue(queue))),
    getDepth: (queue) => withChannel(async (channel) => (await channel.checkQueue(queue)).messageCount),
    countConsumers: (queue) => withChannel(async (channel) => (await channel.checkQueue(queue)).consumerCount),
    take: (queue, count) => withChannel((channel) => receiveMessages(channel, queue, count, true)),
    async hold(queue, count) {
      const channel = await openChannel();
      await receiveMessages(channel, queue, count, false);
      return async () => {
        channel.ackAll();
        await channel.close();
      };
    },
    async disconnect() {
      await (await connection)?.close();
    },
  };
}

export function createRabbitMqClient(address: RabbitMqAddress, inCluster: RabbitMqAddress): RabbitMq {
  const { origin, username, password } = new URL(address.httpUrl);

  async function callManagementApi<T>(method: string, path: string, body?: unknown): Promise<T> {
    const response = await fetch(origin + path, {
      method,
      headers: { authorization: `Basic ${btoa(`${username}:${password}`)}`, "content-type": "application/json" },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`RabbitMQ responded to ${method} ${path} with ${response.status}: ${text}`);
    return text ? JSON.parse(text) : (undefined as T);
  }

  return {
    ...address,
    ...createQueueClient(address.amqpUrl),
    inCluster,
    callManagementApi,
    async createVhost(name) {
      const escaped = encodeURIComponent(name);
      await callManagementApi("PUT", `/api/vhosts/${escaped}`);
      await callManagementApi("PUT", `/api/permissions/${escaped}/${username}`, {
        configure: ".*",
        write: ".*",
        read: ".*",
      });
      return createQueueClient(`${address.amqpUrl}/${escaped}`);
    },
  };
}
