// The demos' two commands that create a backlog: `publish QUEUE COUNT` and `start-workflows TASK_QUEUE COUNT`.
const [command, address = "", queue, countText = ""] = process.argv.slice(2);
const WORKFLOW_MS = 500;

if (!queue || !/^\d{1,5}$/.test(countText)) {
  console.error(`Usage: ${command} QUEUE COUNT, with a COUNT below 100000`);
  process.exit(2);
}
const count = Number(countText);

if (command === "publish") {
  const queues = (await import("../servers/rabbitmq-client.ts")).createQueueClient(address);
  await queues.declare(queue);
  await queues.publish(queue, count);
  console.log(`${count} messages published to ${queue}`);
} else {
  const { createTemporalClient } = await import("../servers/temporal-client.ts");
  await createTemporalClient(address, address).startWorkflows(queue, count, WORKFLOW_MS);
  console.log(`${count} workflows started on ${queue}`);
}
process.exit(0);

export {};
