// `make demo-up`: the demo's cluster, left up until Ctrl-C.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { quoteForShell } from "../harness/cluster/kubectl.ts";
import { startDemoEnvironment } from "./environment.ts";

const { dir, env, environment, rabbit } = await startDemoEnvironment();

const exported = Object.entries(env).map(([name, value = ""]) => `export ${name}=${quoteForShell(value)}\n`);
writeFileSync(join(dir, "env"), exported.join(""));

console.log(`
Ready. In another terminal:

  cd ${dir} && . ./env
  kubectl apply -f examples/rabbitmq.yaml
  kubectl apply -f examples/
  publish orders 300
  start-workflows renders 10
  kubectl get deployments
  kubectl keda explain orders
  kubectl keda get
  kubectl apply -f examples/mistakes/

RabbitMQ's console: ${new URL(rabbit.httpUrl).origin} (guest, guest)
The server's metrics: http://127.0.0.1:${environment.kedaTs.httpPort}/metrics
The server's log: ${environment.kedaTs.logFile}

Ctrl-C stops everything and removes it.`);

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(0));
const { code, signal } = await environment.kedaTs.exited;
console.error(`keda-ts exited with ${signal ?? code}: see ${environment.kedaTs.logFile}`);
process.exit(1);
