// `make demo`: every command that it shows is run as shown, and it fails if one does not behave as described.
import colors from "picocolors";
import { waitUntil } from "../harness/assertions/wait.ts";
import { runCommand } from "../harness/process/process.ts";
import { startDemoEnvironment } from "./environment.ts";

const { ns, dir, env, environment } = await startDemoEnvironment();

function printHeading(text: string): void {
  console.log(`\n${colors.bold(colors.cyan(`== ${text}`))}`);
}

async function runAndPrint(command: string, expectedCode = 0): Promise<void> {
  console.log(`\n${colors.bold(`$ ${command}`)}`);
  const { code, stdout } = await runCommand(["sh", "-c", `${command} 2>&1`], { cwd: dir, env });
  console.log(stdout.trimEnd());
  if (code !== expectedCode)
    throw new Error(`${command} exited with ${code}, expected ${expectedCode}: see ${environment.kedaTs.logFile}`);
}

/** Runs a command that creates a backlog, and prints the Deployment's replica counts until they return to zero. */
async function showScaling(name: string, command: string): Promise<void> {
  const counts = await ns.recordReplicas(name);
  await runAndPrint(command);
  await waitUntil(async () => counts.length > 1 && (await ns.getReadyReplicas(name)) === counts.at(-1));
  await runAndPrint(`kubectl get deployment ${name}`);
  await runAndPrint(`kubectl keda explain ${name}`);

  console.log("\nThe workers are real, and are clearing the backlog...");
  await ns.waitForCondition(name, "Active", "False");
  await runAndPrint(`kubectl keda explain ${name}`);
  await waitUntil(() => counts.at(-1) === 0, { description: `${name} to go back to zero` });
  console.log(`\nReplicas of ${name}: ${colors.green(counts.join(" -> "))}`);
}

printHeading("KEDA's own resources apply unchanged");
await runAndPrint("kubectl apply -f examples/rabbitmq.yaml -f examples/temporal.yaml");
for (const name of ["orders", "renders"]) await ns.waitForCondition(name, "Active", "False");
await runAndPrint("kubectl keda explain orders");

printHeading("A second ScaledObject for the same Deployment is denied");
await runAndPrint("kubectl apply -f examples/mistakes/conflict.yaml", 1);

printHeading("A deprecated field is rewritten, with a warning");
await runAndPrint("kubectl apply -f examples/mistakes/old-field.yaml");
await runAndPrint("kubectl get scaledobject invoices -o jsonpath='{.spec.triggers[0].metadata}'");

printHeading("RabbitMQ: from zero to the count that the backlog needs, and back");
await showScaling("orders", "publish orders 300");

printHeading("Temporal: the same for a task queue");
await showScaling("renders", "start-workflows renders 10");

printHeading("Done");
console.log("The cluster is removed now. `make demo-up` leaves one up to play with.");
process.exit(0);
