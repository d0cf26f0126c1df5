import { test } from "bun:test";
import { WATCHED_INDEXES, watchTriggers } from "../../harness/assertions/change-watches.ts";
import { buildQueueTrigger, rabbit } from "./servers.ts";

test.concurrent.each(["amqpUrl", "httpUrl"])(
  "detects a message and a deleted queue, and leaves the others watched: %s",
  async (url) => {
    const vhost = `watched-${url}`;
    const queues = await rabbit.createVhost(vhost);
    for (const index of WATCHED_INDEXES) await queues.declare(`queue-${index}`);
    using watches = await watchTriggers(
      WATCHED_INDEXES.map((index) => buildQueueTrigger(`${rabbit[url]}/${vhost}`, `queue-${index}`)),
    );
    await queues.remove("queue-1");
    await watches.expectChanged([1]);
    await queues.publish("queue-17", 1);
    await watches.expectChanged([1, 17]);
  },
);
