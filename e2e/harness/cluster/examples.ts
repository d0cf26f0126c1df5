import { globSync, readFileSync } from "node:fs";
import type { RabbitMqAddress } from "../../servers/rabbitmq-client.ts";
import { getRepoPath } from "../paths.ts";
import { WORKER_IMAGE } from "../worker/settings.ts";

export interface ExampleServers {
  rabbit: RabbitMqAddress;
  /** Temporal's `host:port`. */
  temporal?: string;
}

/** The queues that the examples read. */
export const EXAMPLE_QUEUES: string[] = ["orders", "invoices", "reports", "urgent-mail", "bulk-mail"];

export function listExampleFiles(): string[] {
  return globSync("**/*.yaml", { cwd: getRepoPath("manifests/examples") }).sort();
}

/** A file of manifests/examples, with the harness's servers and worker substituted for the placeholders. */
export function readExample(file: string, { rabbit, temporal = "127.0.0.1:7233" }: ExampleServers): string {
  return readFileSync(getRepoPath("manifests/examples", file), "utf8")
    .replaceAll("http://guest:guest@rabbitmq.default.svc:15672", rabbit.httpUrl)
    .replaceAll("amqp://guest:guest@rabbitmq.default.svc:5672", rabbit.amqpUrl)
    .replaceAll("temporal-frontend.temporal.svc:7233", temporal)
    .replaceAll("example.com/worker:1.0", WORKER_IMAGE);
}
