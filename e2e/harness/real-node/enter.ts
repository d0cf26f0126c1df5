// Usage: bun enter.ts COMMAND...
// Creates the namespaces of one node and runs COMMAND in its network namespace, with the node provider selected.
// COMMAND keeps the host's user and file system, and so do the control plane and the brokers that it starts.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { registerCleanup } from "../process/cleanup.ts";
import { createNamespaces, INIT_PID_VARIABLE } from "./namespaces.ts";
import { prepareNodeProvider } from "./prepare.ts";

const command = process.argv.slice(2);
if (command.length === 0) throw new Error("Usage: bun enter.ts COMMAND...");

await prepareNodeProvider();
const initPid = await createNamespaces();
// No proxy is reachable from the namespace.
const inherited = Object.entries(process.env).filter(([name]) => !/^(https?|all)_proxy$/i.test(name));
const child = spawn("nsenter", [`--target=${initPid}`, "--net", ...command], {
  env: { ...Object.fromEntries(inherited), E2E_PROVIDER: "node", [INIT_PID_VARIABLE]: String(initPid) },
  stdio: "inherit",
  detached: true,
});
const { pid } = child;
if (pid === undefined) throw new Error("Could not start nsenter");
registerCleanup({ started: pid });
const [code] = await once(child, "exit");
registerCleanup({ ended: pid });
process.exit(code ?? 1);
