import { SECRET_CANARY, type TriggerSpec } from "../../harness/assertions/trigger-reader.ts";
import { createCa } from "../../harness/pki.ts";
import { startRabbitMq } from "../../servers/rabbitmq.ts";

export const [ca, otherCa] = await Promise.all([createCa(), createCa("another CA")]);
export const client = await ca.issueClient("by-certificate");
export const login = { username: "corp\\svc", password: `p#ss/w@rd${SECRET_CANARY}` };

export const rabbit = await startRabbitMq({
  tls: { ca },
  plugins: ["rabbitmq_auth_mechanism_ssl"],
  config: {
    "auth_mechanisms.1": "PLAIN",
    "auth_mechanisms.2": "EXTERNAL",
    ssl_cert_login_from: "common_name",
    collect_statistics_interval: 1000,
    // By default a connection that is idle for 5 s is closed, which would change the connection counts.
    "management.tcp.request_timeout": 600_000,
  },
});

for (const user of [login.username, "by-certificate"].map(encodeURIComponent)) {
  await rabbit.callManagementApi("PUT", `/api/users/${user}`, { password: login.password, tags: "management" });
  await rabbit.callManagementApi("PUT", `/api/permissions/%2F/${user}`, { configure: "", write: "", read: ".*" });
}

type StringMap = Record<string, string>;

export function buildQueueTrigger(
  host: string,
  queueName: string,
  metadata: StringMap = {},
  auth?: StringMap,
): TriggerSpec {
  return { type: "rabbitmq", metadata: { host, queueName, mode: "QueueLength", value: "5", ...metadata }, auth };
}

export async function createFilledQueue(name: string, messages: number, type = "classic"): Promise<string> {
  await rabbit.declare(name, { "x-queue-type": type });
  await rabbit.publish(name, messages);
  return name;
}

export function stripCredentials(url: string): string {
  return url.replace("guest:guest@", "");
}
