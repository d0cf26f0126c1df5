// Reads each trigger on stdin once, and prints the results. The conformance test runs it on each runtime.
import process from "node:process";
import { json } from "node:stream/consumers";
import { readResult, type TriggerSpec } from "../../harness/assertions/trigger-reader.ts";

const triggers = (await json(process.stdin)) as TriggerSpec[];
// One at a time, because loading every client at once can block the event loop past a connection timeout.
const results = await Array.fromAsync(triggers, (trigger) => readResult(trigger, { timeoutMs: 60_000 }));
process.stdout.write(JSON.stringify(results), () => process.exit(0));
